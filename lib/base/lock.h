/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A mutex that is safe across fork(), for objects and handles. Slow work and the host's callbacks
 * may run while it is held.
 *
 * A fork does not wait for it. If it was held at the fork, the child has no thread to release it,
 * and the data that it guards may be half changed. In that child, taking the lock fails with
 * -ENOTRECOVERABLE, where a plain mutex would hang.
 */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <stdatomic.h>

#include "base/error.h"

/* A zeroed lock is unlocked. It needs no cleanup. */
struct lock {
	pthread_mutex_t mutex;
	atomic_uint epoch; /* the last lock_epoch() in which it was found usable */
	unsigned stripe;   /* where its holder is counted; see readers.h */
};

/* Holds a lock until the end of the scope, or returns -ENOTRECOVERABLE from the function. */
#define LOCK_OR_FAIL(which)                                                                        \
	CLEANUP(lock_release) struct lock *held_lock = lock_take(which);                           \
	if (held_lock == NULL)                                                                     \
	return -ENOTRECOVERABLE

/* Returns `lock`; or NULL, with an error message, if it has been held since before a fork. */
struct lock *lock_take(struct lock *lock);

/* Returns `lock`, or NULL if it is held. */
struct lock *lock_try(struct lock *lock);

/* Takes a pointer to the result of lock_take() or lock_try(), so that it can serve in CLEANUP(). */
void lock_release(struct lock *const *held);

/*
 * For destructors. No other thread uses what is being destroyed, so a lock that is held there
 * belongs to a thread that did not survive a fork.
 */
bool lock_is_held(struct lock *lock);

/*
 * Returns a number that is higher in a forked child than in its parent if any `struct lock` was
 * held at the fork. Shared data from an earlier epoch may be locked for good, so it must not be
 * given to a new handle.
 */
unsigned lock_epoch(void);

#endif
