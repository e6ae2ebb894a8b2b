/* SPDX-License-Identifier: BSD-2-Clause */
/* Stopping a target, and changing its memory. */
#ifndef LIBPROC_CONTROL_H
#define LIBPROC_CONTROL_H

#include <libproc/library.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Returns a descriptor, owned by the handle, that is readable when a stop or the end is due. */
int proc_event_fd(struct proc_handle *handle);

/* Asks a running target to stop. proc_wstatus() then reports PR_REQUESTED, or an earlier stop. */
int proc_stop(struct proc_handle *handle);

/* Writes even to read-only pages. Breakpoints stay set. Returns the number of bytes written. */
ssize_t proc_write(struct proc_handle *handle, const void *buffer, size_t size, uint64_t addr);

/*
 * Announces a kernel uprobe that the caller is about to place. If the target copies or moves that
 * code, the uprobe's trap no longer kills it, but stops it as a breakpoint at `addr` does.
 */
int proc_guard_uprobe(struct proc_handle *handle, uint64_t addr);

/* Takes that back. Call it before the uprobe is removed, or if it could not be placed. */
int proc_unguard_uprobe(struct proc_handle *handle, uint64_t addr);

/* Fails once for each kind of mishap, such as lost hits, that the breakpoints have had. */
int proc_check_breakpoints(struct proc_handle *handle);

/*
 * Add one to a USDT semaphore, and take it back. What is still raised is lowered in a forked child,
 * at the detach and at the caller's death, and forgotten at an exec or a dlclose().
 */
int proc_raise_semaphore(struct proc_handle *handle, uint64_t addr);
int proc_lower_semaphore(struct proc_handle *handle, uint64_t addr);

#ifdef __cplusplus
}
#endif

#endif
