/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What the sampler knows of each thread. The rings of changes are read one after the other, and
 * ahead of the samples, so all is kept by time and may be learnt in any order.
 */
#ifndef TRACE_SAMPLING_THREADS_H
#define TRACE_SAMPLING_THREADS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/registry.h"
#include "base/vector.h"

#define NEVER UINT64_MAX

/* Of time, with both ends. A zeroed one is none. */
struct interval {
	uint64_t from;
	uint64_t until;
};

/* The event whose samples count for a thread on one processor. */
struct claim {
	uint64_t id;
	uint64_t time; /* of its last sample, or 0 */
};

struct sampled_thread {
	struct registered link;
	pid_t pid;
	pid_t tid;
	uint64_t born_at; /* its fork or last exec; these three are 0 if there was none */
	uint64_t exec_at;
	uint64_t exited_at;
	uint64_t in_program_at; /* the last sample that was certainly not within an exec */
	bool outlived_exit;	/* its exit was reported, and it ran on */

	/* See attach.h */
	bool has_events;	/* certainly, on all processors */
	uint64_t attached_at;	/* if we opened events for this very thread; else 0 */
	uint64_t hands_on_from; /* the children born after this time have all events; or NEVER */
	pid_t doubtful_child;	/* the one that was born at that time */

	/* Of a main thread, for its process */
	struct interval attach; /* during which its samples do not count */
	uint64_t known_from;	/* all its mappings are known since, but for a later loss; or 0 */

	struct claim claims[];
};

/* Zeroed but for `cpu_count`, it is empty. */
struct thread_table {
	size_t cpu_count;
	struct registry by_tid;
	VECTOR(struct sampled_thread *) all;
	size_t count_when_checked;
	uint64_t detached; /* how many of those that were freed had outlived their exit */
};

void thread_table_deinit(struct thread_table *table);

/* Returns NULL for a thread that is not known. */
struct sampled_thread *thread_table_find(struct thread_table *table, pid_t tid);

/* Adds the thread if it is not known. Returns NULL if memory is short. */
struct sampled_thread *thread_table_get(struct thread_table *table, pid_t pid, pid_t tid);

/* Notes that a thread of `pid` has the thread's id at `time`, whoever had it before. */
void thread_table_revive(struct thread_table *table, struct sampled_thread *thread, pid_t pid,
			 uint64_t time);

static inline bool thread_is_alive(const struct sampled_thread *thread)
{
	return thread->exited_at <= thread->born_at;
}

static inline bool thread_was_detached(const struct sampled_thread *thread)
{
	return thread->outlived_exit && !thread_is_alive(thread);
}

bool thread_table_has_process(const struct thread_table *table, pid_t pid);

/* Whether a sample counts, or is that of a second event which samples the same thread. */
bool thread_claim(struct sampled_thread *thread, size_t cpu_index, uint64_t id, uint64_t time);

/* Asks the kernel which threads still exist, as their exits may not have been reported. */
void thread_table_check(struct thread_table *table, uint64_t now);

/* Frees the threads that exited before `time`. */
void thread_table_forget(struct thread_table *table, uint64_t time);

#endif
