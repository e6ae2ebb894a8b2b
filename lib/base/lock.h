/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The lock of an object or a handle, under which slow work and the host's callbacks may run.
 *
 * A fork does not wait for it. If it was held then, the child has no thread to release it, and what
 * it covers may be half changed. So in that child, taking it fails where a mutex would hang.
 */
#ifndef BASE_LOCK_H
#define BASE_LOCK_H

#include <stdatomic.h>

#include "base/error.h"

/* All zeroes is a free lock. It needs no cleanup. */
struct lock {
	pthread_mutex_t mutex;
	atomic_uint epoch; /* the last in which it was seen to have survived the fork */
	unsigned stripe;   /* where its holder is counted */
};

/* Holds a lock until the end of the scope, or returns -ENOTRECOVERABLE from the function. */
#define LOCK_OR_FAIL(which)                                                                        \
	CLEANUP(lock_release) struct lock *held_lock = lock_take(which);                           \
	if (held_lock == NULL)                                                                     \
	return -ENOTRECOVERABLE

/* Returns `lock`; or NULL, with a sentence, if it has been held since before a fork. */
struct lock *lock_take(struct lock *lock);

/* Returns `lock`, or NULL if it is held. */
struct lock *lock_try(struct lock *lock);

/* Takes the address of what those two returned. */
void lock_release(struct lock *const *held);

/* For a destructor, which has no other thread beside it: a holder is one that a fork took away. */
bool lock_is_held(struct lock *lock);

/*
 * Is higher in a forked child than in its parent if any such lock was held at the fork. What has a
 * lock and was made in an earlier epoch must not be given to a new user.
 */
unsigned lock_epoch(void);

#endif
