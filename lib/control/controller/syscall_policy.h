/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a tracer must know about Linux's system calls on any processor: which ones make tasks or map
 * code, and which ones a stop breaks. Each function looks at the call that a stopped thread is in.
 * There is no state, and yama.c in the client uses these functions too.
 */
#ifndef CONTROL_CONTROLLER_SYSCALL_POLICY_H
#define CONTROL_CONTROLLER_SYSCALL_POLICY_H

#include "arch/syscalls.h"

bool syscall_is_exec(const struct regs *regs);

/* Whether the thread asks to be traced by its parent. */
bool syscall_may_protect(const struct regs *regs); /* and so make mapped memory unreadable */
bool syscall_is_traceme(const struct regs *regs);

bool syscall_makes_task(const struct regs *regs);

/* Whether the call ends its thread, and no other. */
bool syscall_ends_thread(const struct regs *regs);

/* Whether the call makes a task, ends one, or replaces the program. */
bool syscall_changes_tasks(const struct regs *regs);

/* Returns the CLONE_* flags that made a new task, from the registers of its first stop. */
uint64_t syscall_clone_flags(pid_t tid, const struct regs *regs);

/* If the call sets the action of `signal`, returns the action's address; otherwise 0. */
uint64_t syscall_new_action(const struct regs *regs, int signal);

/* The calls with which a file is loaded and unloaded. */
enum mapping_call {
	CALL_OTHER,
	CALL_MAPS_CODE,	 /* mmap() of a file, executable */
	CALL_MAPS_DATA,	 /* any other mmap() */
	CALL_MAKES_CODE, /* mprotect() to executable */
	CALL_UNMAPS,
	CALL_CLOSES
};

enum mapping_call syscall_mapping_call(const struct regs *regs);

/* A few calls fail with EINTR when their thread is merely stopped; signal(7) lists them. */
enum wait_kind {
	WAIT_NONE,	   /* it is no such call */
	WAIT_ENDLESS,	   /* it has no time limit, so a restart loses nothing */
	WAIT_LIMITED,	   /* a time limit is among its arguments, and a restart would renew it */
	WAIT_LIMIT_UNKNOWN /* it may have a time limit elsewhere, as a socket does */
};

enum wait_kind syscall_wait_kind(const struct regs *regs);

struct time_limit {
	uint64_t ms;
	int expired; /* the call's result once the time is up */
};

/* Only for a WAIT_LIMITED. */
struct time_limit syscall_time_limit(pid_t tid, const struct regs *regs);

/* Whether the call has failed with EINTR. */
bool syscall_was_interrupted(const struct regs *regs);

/* Whether a result is one of the kernel's own codes for a call that it will start again. */
bool syscall_will_restart(int64_t result);

/* Whether the thread has left a call with such a code. */
bool syscall_is_restarting(const struct regs *regs);

/* Makes the kernel start an interrupted wait again, unless a signal handler runs first. */
void syscall_restart(struct regs *regs);

#endif
