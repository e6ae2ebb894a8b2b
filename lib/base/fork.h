/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The host may fork at any moment, and only the forking thread goes on in the child.
 *
 * A fork waits for the global lock, so the child finds whole what that covers. It does not wait for
 * the library's other locks, whose holders may be waiting for the forking thread: see lock.h.
 */
#ifndef BASE_FORK_H
#define BASE_FORK_H

#include <stdatomic.h>

#include "base/macros.h"

/* For a function that installs fork handlers. It runs before the host's own constructors. */
#define AT_LOAD __attribute__((constructor(101))) static

/* Is higher in a forked child than in its parent. A pid may be the same in a new namespace. */
unsigned fork_generation(void);

/*
 * Holds the global lock until the end of the scope. Its holder must not allocate, block or call the
 * host: another fork handler may have locked the allocator already.
 */
#define SCOPED_GLOBAL_LOCK()                                                                       \
	CLEANUP(global_lock_release) __attribute__((unused)) bool held_global = global_lock_take()

bool global_lock_take(void);
void global_lock_release(const bool *held);

/*
 * Stores a descriptor in a handle that is in use, and returns the old one. The kernel copies the
 * descriptors before the memory, so a plain store could give a child a number that it does not own.
 */
static inline int fork_swap_fd(atomic_int *place, int fd)
{
	SCOPED_GLOBAL_LOCK();
	return atomic_exchange(place, fd);
}

#endif
