/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What proctool stack learns of a process's threads.
 *
 *   threads.c          collects it: states, stacks, and the locks that are waited for
 *   deadlocks.c        finds the cycles among those waits
 *   report.c           prints it
 *   generated_code.c   says how to get names for a JIT compiler's frames
 */
#ifndef TOOLS_COMMANDS_STACK_THREADS_H
#define TOOLS_COMMANDS_STACK_THREADS_H

#include "common/frame.h"
#include "common/lock_name.h"
#include "common/target.h"

/* What a thread was doing before we stopped it. A string is NULL if it is not known. */
struct activity {
	pid_t tid;
	char *name;
	const char *state;
	char *syscall; /* NULL also if it was in none */
};

struct thread {
	struct activity activity;
	size_t first; /* its first frame in `struct threads` */
	size_t depth;
	char *problem; /* why the frames stop short of the outermost, or NULL */

	bool waits_for_lock; /* all that follows needs this */
	struct proc_wait wait;
	struct lock_name lock;
	pid_t owner_tid;      /* or 0 */
	struct thread *owner; /* NULL also if the process has no such thread */
	struct thread *cycle; /* the first thread of the deadlock that this is part of, or NULL */
};

/* The frames of all threads share one array, so that one call can name them all. */
struct threads {
	struct thread *items;
	size_t count;
	struct proc_addr *frames;
	struct proc_location *locations;
	size_t frame_count;
	size_t frame_capacity;
};

/* Opens the target, and fills all but `locations` and each `cycle`. Returns an exit status. */
int threads_collect(struct threads *threads, struct target *target, size_t max_depth);
void threads_deinit(struct threads *threads);

void threads_find_deadlocks(struct threads *threads);

/* With `groups`, prints equal stacks once. Returns an exit status. */
int threads_print(const struct threads *threads, const struct frame_printer *printer,
		  const struct target *target, bool groups);

/* Prints a hint on standard error, if some frames lie in generated code without a name. */
void threads_explain_generated_code(const struct threads *threads, struct proc_handle *handle);

#endif
