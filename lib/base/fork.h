/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The host may fork at any moment, and only the forking thread goes on in the child.
 *
 * A fork takes no lock for which a thread would wait without limit. A fork handler of the host's
 * might run after ours, and wait for that very thread. So the child has to do without what was
 * locked: see lock.h, and fork_discard_if_locked() for the global lock.
 */
#ifndef BASE_FORK_H
#define BASE_FORK_H

#include <stdatomic.h>

#include "base/macros.h"

/* For a function that installs fork handlers. It runs before the host's own constructors. */
#define AT_LOAD __attribute__((constructor(101))) static

/* Is higher in a forked child than in its parent. A pid may be the same in a new namespace. */
unsigned fork_generation(void);

/* Holds the global lock until the end of the scope. Its holder must not block or call the host. */
#define SCOPED_GLOBAL_LOCK()                                                                       \
	CLEANUP(global_lock_release) __attribute__((unused)) bool held_global = global_lock_take()

bool global_lock_take(void);
void global_lock_release(const bool *held);

struct fork_table {
	void *bytes;
	size_t size;
	struct fork_table *next;
};

/* Has a table zeroed in any child whose fork found the global lock held. Call it AT_LOAD. */
void fork_discard_if_locked(struct fork_table *table);

/*
 * Call this between opening a descriptor and storing it in a handle that is in use. The kernel
 * copies the descriptors before the memory, so a fork that is under way could give its child a
 * number that it does not own.
 */
void fork_wait_if_under_way(void);

#endif
