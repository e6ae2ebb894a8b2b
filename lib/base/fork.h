/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Surviving fork(). The host program may fork at any moment, and the child has only the thread that
 * forked.
 *
 * The usual remedy, taking every lock in a fork handler, could deadlock: the thread that holds our
 * lock may be waiting for a lock that one of the host's own handlers has taken. So our handlers
 * take no locks, and the child does without the data that was locked at the fork. See lock.h for
 * the locks of objects and handles, and fork_discard_if_locked() for the global lock.
 */
#ifndef BASE_FORK_H
#define BASE_FORK_H

#include <stdatomic.h>

#include "base/macros.h"

/* Marks a function that runs when the library is loaded, before the host's own constructors. */
#define AT_LOAD __attribute__((constructor(101))) static

/*
 * Returns a number that is higher in a forked child than in its parent. getpid() cannot detect a
 * fork, as a child in a new pid namespace may have its parent's pid.
 */
unsigned fork_generation(void);

/*
 * Holds the global lock, which guards the tables that all handles share, until the end of the
 * scope. Its holder must not block or call back into the host.
 */
#define SCOPED_GLOBAL_LOCK()                                                                       \
	CLEANUP(global_lock_release) __attribute__((unused)) bool held_global = global_lock_take()

bool global_lock_take(void);
void global_lock_release(const bool *held);

struct fork_table {
	void *bytes;
	size_t size;
	struct fork_table *next;
};

/*
 * Registers a table that the global lock guards. If the lock is held at a fork, the table may be
 * half changed, so the child zeroes it. Call this from an AT_LOAD function.
 */
void fork_discard_if_locked(struct fork_table *table);

/*
 * Call this between opening a descriptor and storing it in a handle that is in use. fork() copies
 * the descriptor table before the memory. So a fork that is under way in another thread could give
 * its child a handle that names a descriptor which the child does not have.
 */
void fork_wait_if_under_way(void);

#endif
