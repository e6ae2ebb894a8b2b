/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The two perf events that a sampled thread has on each processor, as this kernel and this user's
 * rights allow them, and the rings that all threads share. One event takes the samples. The other
 * reports changes (mmap, fork, exec and exit) to a ring of its own, so that a flood of samples
 * costs no names.
 */
#ifndef TRACE_SAMPLING_EVENTS_H
#define TRACE_SAMPLING_EVENTS_H

#include <sys/types.h>

#include "base/vector.h"
#include "trace/sampling/perf_ring.h"

/* The word of a sample that has its time. */
#define SAMPLE_TIME_WORD 2

/* A PERF_RECORD_LOST */
struct lost_record {
	struct perf_event_header header;
	uint64_t id;
	uint64_t count;
};

struct cpu {
	int number;
	struct perf_ring samples;
	struct perf_ring changes;
	uint64_t next_time; /* of the next record in `samples`, while those are being merged */
};

struct events {
	struct perf_event_attr samples;
	struct perf_event_attr changes;
	VECTOR(struct cpu) cpus;
};

/* A `hertz` or `stack_size` of 0 is the default. events_deinit() is needed after a failure too. */
int events_init(struct events *events, unsigned hertz, size_t stack_size);

/* `is_mapped` is as for perf_ring_deinit(). */
void events_deinit(struct events *events, bool is_mapped);

/* Opens an event of a thread that writes to `ring`. Returns it, or an error with no message. */
int event_open(const struct perf_event_attr *attr, pid_t tid, int cpu,
	       const struct perf_ring *ring);

/* What an event and all its inherited copies have counted. */
struct event_totals {
	uint64_t nanoseconds;
	uint64_t lost_records; /* 0 before Linux 6.0 */
};

void event_add_totals(int fd, struct event_totals *totals);

#endif
