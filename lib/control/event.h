/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The record of a stop. The controller fills one in the mailbox, and the client answers every
 * question about the stop from its copy. A new kind of stop is a new `enum event_kind`, with any
 * members that it needs here.
 */
#ifndef CONTROL_EVENT_H
#define CONTROL_EVENT_H

#include <signal.h>

#include "arch/regs.h"

enum event_kind {
	EVENT_NONE,
	EVENT_REQUESTED, /* by an attach or by proc_stop() */
	EVENT_BREAKPOINT,
	EVENT_STEP,
	EVENT_WATCHPOINT,
	EVENT_SIGNAL,
	EVENT_JOB_STOP,
	EVENT_SYSENTRY,
	EVENT_SYSEXIT,
	EVENT_THREAD_START,
	EVENT_THREAD_EXIT,
	EVENT_FORK,
	EVENT_VFORK,
	EVENT_VFORK_DONE,
	EVENT_EXEC, /* the exit from a successful exec */
	EVENT_LOADER,

	/* For a trace, which is to read its records before it resumes the thread */
	EVENT_HOLD,
	EVENT_OLD_PROGRAM /* an exec is done, and the host's watcher has yet to hear of it */
};

struct event {
	enum event_kind kind;
	pid_t pid;
	pid_t tid;
	bool stops_all;	  /* and not only that thread */
	uint32_t execs;	  /* how many the process has made under control */
	struct regs regs; /* of that thread; at a breakpoint, the pc is `addr` */

	uint64_t addr;	    /* of a breakpoint, a watchpoint or the hook, as the client knows it */
	siginfo_t signal;   /* of an EVENT_SIGNAL; of an EVENT_JOB_STOP, only the number */
	int status;	    /* of an EVENT_THREAD_EXIT */
	pid_t child;	    /* of a fork or vfork */
	uint64_t fork_time; /* the child has the breakpoints that were set before */

	/* If event_has_syscall(). The name is static, and so valid in both processes. */
	struct proc_syscall syscall;
	struct proc_syscall_id syscall_id;
};

static inline bool event_has_syscall(const struct event *event)
{
	return event->kind == EVENT_SYSENTRY || event->kind == EVENT_SYSEXIT ||
	       event->kind == EVENT_EXEC;
}

#endif
