/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A sampler reads the rings of perf_event_open(), feeds a recording with the changes, and walks
 * each sample's stack as of its time. It is a client of the recording's public calls, like any
 * other profiler. One thread at a time uses it, so nothing is locked.
 *
 *   sampler.c      its life, and the steps of a read
 *   events.h       the events, and their rings (perf_ring.h); refusal.h says why there are none
 *   attach.h       giving each thread of a process its events, which roots.h owns
 *   changes.h      mmaps, forks, execs and exits, and their loss; threads.h has the threads
 *   samples.h      from a record (perf_sample.h) to a visit
 *   backlog.h      samples that wait for a JIT compiler to tell of its code
 */
#ifndef TRACE_SAMPLING_SAMPLER_H
#define TRACE_SAMPLING_SAMPLER_H

#include <libproc_ext.h>

#include "base/error.h"
#include "trace/sampling/backlog.h"
#include "trace/sampling/roots.h"
#include "trace/sampling/threads.h"

#define MAX_USER_FRAMES	  8192
#define MAX_KERNEL_FRAMES 512

enum sampler_phase {
	SAMPLER_RUNNING,
	SAMPLER_DRAINING, /* it has no events any more */
	SAMPLER_ENDED
};

struct proc_sampler {
	pid_t host;
	unsigned generation; /* of the host (base/fork.h) */
	enum sampler_phase phase;
	int timer_fd;

	struct events events;
	struct roots roots;
	struct thread_table threads;
	struct backlog backlog;
	struct proc_recording *recording;
	struct proc_handle *kernel; /* or NULL */
	char kernel_problem[512];   /* or "" */

	VECTOR(pid_t) doubtful_pids; /* which may have a thread without events (attach.h) */
	struct interval gap;	     /* the last for which changes may be missing */
	uint64_t lost_from;  /* the start of a new one, until it has been dealt with; or NEVER */
	uint64_t read_until; /* the samples before this time have left the rings */
	uint64_t batch_at;   /* when samples were last read */
	uint64_t tidied_at;
	uint64_t new_file_at;	   /* when a file was last mapped that is not among `seen_files` */
	uint64_t seen_files[1024]; /* hashes, each in the place that it chooses */
	uint64_t time_in_attaches; /* that the samples stand for which came too early to count */
	bool has_duplicates;	   /* a thread was sampled by two events */
	struct proc_sampler_status counts;

	/* During a read */
	proc_sample_f *visit;
	void *visit_arg;
	bool is_interrupted; /* by a visit's result */

	char thread_name[PROC_THREAD_NAME_MAX];
	struct proc_addr frames[MAX_USER_FRAMES];
	struct proc_addr kernel_frames[MAX_KERNEL_FRAMES];
	uint64_t spare_record[MAX_RECORD_SIZE / sizeof(uint64_t)];
};

/* Each implements the proc_sampler_*() call of its name, whose arguments have been checked. */
int sampler_create(const struct proc_sampler_options *options, struct proc_sampler **created);
void sampler_destroy(struct proc_sampler *sampler);
int sampler_read(struct proc_sampler *sampler, int timeout_ms, proc_sample_f *visit, void *arg);
void sampler_stop(struct proc_sampler *sampler);
struct proc_sampler_status sampler_status(const struct proc_sampler *sampler);

/* Whether this is the copy of a forked child, which may only destroy it. */
bool sampler_is_inherited(const struct proc_sampler *sampler);

/* Gives a sample to the client. */
void sampler_give(struct proc_sampler *sampler, const struct proc_sample *sample);

/* For the result of a public call: a shortage ends the read, and other failures cost only names. */
static inline int shortage_if(bool has_failed)
{
	return has_failed && error_is_shortage(-errno) ? -errno : 0;
}

#endif
