/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The locks of glibc and musl. A thread that cannot have one waits on a futex inside it. The stack
 * tells the kind of lock, and the value that the thread expects tells which word the futex is.
 */
#ifndef SPACE_LOCK_WAIT_H
#define SPACE_LOCK_WAIT_H

#include "space/space.h"

/* As proc_identify_wait(). Fails only for a shortage. */
int lock_wait_identify(struct view *view, const char *syscall, const uint64_t args[PROC_MAX_ARGS],
		       const struct proc_addr *frames, size_t frame_count, struct proc_wait *wait);

/* As proc_get_lock_owner(), with a negative errno. */
pid_t lock_wait_owner(const struct view *view, const struct proc_wait *wait);

#endif
