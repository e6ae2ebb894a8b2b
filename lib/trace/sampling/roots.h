/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A root is a thread for which we have opened events. The threads and processes that it creates
 * inherit copies, which cost us no descriptor. Its events hang up once it and all of those are
 * gone.
 *
 * A wakeup of a ring reaches every event that writes to it. So only the events of one root are
 * polled, until they hang up and the next root takes over.
 */
#ifndef TRACE_SAMPLING_ROOTS_H
#define TRACE_SAMPLING_ROOTS_H

#include "trace/sampling/events.h"

/* Zeroed but for the first two members, it is empty. */
struct roots {
	const struct events *events;
	int epoll_fd;
	VECTOR(int) fds; /* for each root, its events of changes and then those of samples */
	size_t polled;	 /* how many of the first of them are in `epoll_fd` */

	/* Of the roots that were closed */
	struct event_totals samples;
	struct event_totals changes;
};

/* Leaves the events running, if another process has their descriptors too. */
void roots_deinit(struct roots *roots);

size_t roots_count(const struct roots *roots);

/* Gives -ESRCH, with no message, for a thread that has exited. */
int roots_add(struct roots *roots, pid_t pid, pid_t tid, bool from_exec);

/* Stops and closes all but the first `count`. */
void roots_truncate(struct roots *roots, size_t count);

/* Closes roots that have hung up, until one is polled that has not, or none is left. */
int roots_poll_next(struct roots *roots);

#endif
