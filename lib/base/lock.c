/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/lock.h"

#include "base/fork.h"
#include "base/readers.h"

static struct readers holders; /* counts the threads that hold or wait for any lock */
static unsigned epoch;

static void start_child(void)
{
	epoch += readers_busy(&holders) != 0;
}

AT_LOAD void install_fork_handler(void)
{
	pthread_atfork(NULL, NULL, start_child);
}

unsigned lock_epoch(void)
{
	return epoch;
}

/*
 * Every thread passes this check before it takes a lock. So if a lock is held when it is first
 * checked in an epoch, its holder is a thread from before the fork.
 */
static bool is_usable_after_fork(struct lock *lock)
{
	if (LIKELY(lock->epoch == epoch))
		return true;

	SCOPED_GLOBAL_LOCK();
	if (lock->epoch != epoch && pthread_mutex_trylock(&lock->mutex) == 0) {
		pthread_mutex_unlock(&lock->mutex);
		lock->epoch = epoch;
	}
	return lock->epoch == epoch;
}

static struct lock *acquire(struct lock *lock, int (*lock_mutex)(pthread_mutex_t *))
{
	if (!is_usable_after_fork(lock))
		return NULL;

	unsigned stripe = readers_enter(&holders);
	if (lock_mutex(&lock->mutex) != 0) {
		readers_leave(&holders, stripe);
		return NULL;
	}
	lock->stripe = stripe;
	return lock;
}

struct lock *lock_take(struct lock *lock)
{
	struct lock *held = acquire(lock, pthread_mutex_lock);
	if (held == NULL)
		error_set("the handle was inherited from a fork that caught the library at work on "
			  "it; open a new one");
	return held;
}

struct lock *lock_try(struct lock *lock)
{
	return acquire(lock, pthread_mutex_trylock);
}

void lock_release(struct lock *const *held)
{
	if (*held == NULL)
		return;
	unsigned stripe = (*held)->stripe;
	pthread_mutex_unlock(&(*held)->mutex);
	readers_leave(&holders, stripe);
}

bool lock_is_held(struct lock *lock)
{
	CLEANUP(lock_release) struct lock *held = lock_try(lock);
	return held == NULL;
}
