/* SPDX-License-Identifier: BSD-2-Clause */
/* The lock that a thread waits for, and its owner. See proc_identify_wait(3). Since 1.1. */
#ifndef LIBPROC_LOCKS_H
#define LIBPROC_LOCKS_H

#include <libproc/symbolize.h>
#include <libproc/syscalls.h>

#ifdef __cplusplus
extern "C" {
#endif

enum proc_wait_kind {
	PROC_WAIT_NONE,	   /* the call is no wait on a futex */
	PROC_WAIT_UNKNOWN, /* it is one, but not by a known function of glibc or musl */
	PROC_WAIT_EVENT,   /* for a condition, a barrier, a semaphore or a thread's end */
	PROC_WAIT_MUTEX,   /* also to take it again at the end of a wait for a condition */
	PROC_WAIT_READ,	   /* these two are for a read-write lock */
	PROC_WAIT_WRITE,
	PROC_WAIT_INTERNAL /* for a lock of the C library itself, as in malloc() or stdio */
};

enum proc_libc {
	PROC_LIBC_UNKNOWN,
	PROC_LIBC_GLIBC,
	PROC_LIBC_MUSL
};

struct proc_wait {
	enum proc_wait_kind kind;
	enum proc_libc libc;
	uint64_t lock_addr; /* or PROC_UNKNOWN */
	size_t caller;	    /* the index of the first frame outside the locking functions */
	bool is_timed;

	/* A thread that gets the lock after this wait will make a futex call as it unlocks. */
	bool wakes_at_unlock;
};

/* So many innermost frames tell what a thread waits for, and include the caller's. */
#define PROC_WAIT_FRAMES 10

/*
 * Tells what a system call waits for, from its name, its arguments and its stack. It reads no
 * memory, so the call may have ended long ago. `wait_size` is sizeof(struct proc_wait).
 */
int proc_identify_wait(struct proc_handle *handle, const char *syscall,
		       const uint64_t args[PROC_MAX_ARGS], const struct proc_addr *frames,
		       size_t frame_count, struct proc_wait *wait, size_t wait_size);

/* Returns the thread that holds the lock now, or 0 if that is not recorded. */
pid_t proc_get_lock_owner(struct proc_handle *handle, const struct proc_wait *wait);

#ifdef __cplusplus
}
#endif

#endif
