/* SPDX-License-Identifier: BSD-2-Clause */
/* The wait and the holds that each thread has under way. They reach their rows when they end. */
#ifndef TOOLS_COMMANDS_LOCKSTAT_THREADS_H
#define TOOLS_COMMANDS_LOCKSTAT_THREADS_H

#include "commands/lockstat/rows.h"

#include <sys/queue.h>

/* One attempt to take a lock, which may take several waits on its futex. */
struct block {
	struct row *row; /* NULL if there is none */
	uint64_t lock_addr;
	uint64_t elapsed;
	bool is_interrupted; /* so it has certainly not ended */
};

struct hold {
	struct row *row;
	uint64_t lock_addr;
	uint64_t since;
	uint64_t last_taken; /* later than `since` if it is held recursively */
	uint64_t depth;
};

struct lock_thread {
	pid_t tid;
	pid_t pid;
	LIST_ENTRY(lock_thread) link;

	struct block block;
	struct hold *holds; /* the oldest first */
	size_t hold_count;
	size_t hold_capacity;
	uint64_t last_released;
	bool in_condition_wait;
};

/* Start with all zeroes. */
struct lock_threads {
	void *tree;
	LIST_HEAD(, lock_thread) list;
};

/* These give the thread of a record. The first gives NULL if nothing is known of it. */
struct lock_thread *lock_threads_find(const struct lock_threads *threads,
				      const struct proc_record *record);
struct lock_thread *lock_threads_get(struct lock_threads *threads,
				     const struct proc_record *record);

/* These end what is under way at `time`, and forget the threads. A `pid` of 0 is all processes. */
void lock_threads_remove(struct lock_threads *threads, struct lock_thread *thread, uint64_t time);
void lock_threads_remove_all(struct lock_threads *threads, pid_t pid, uint64_t time);

void thread_end_block(struct lock_thread *thread);
void thread_end_hold(struct lock_thread *thread, struct hold *hold, uint64_t time,
		     bool is_released);

#endif
