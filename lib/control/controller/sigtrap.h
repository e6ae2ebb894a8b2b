/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Undoing what our traps do to the program's own SIGTRAP. If a thread meets a trap with that signal
 * blocked or ignored, the kernel unblocks it and resets its handler before any tracer hears of it.
 * So the mask and the action must be known beforehand, and only system calls reveal them. Stopping
 * at every call would slow the target for good, so we watch a limited number of calls whenever a
 * change is likely.
 */
#ifndef CONTROL_CONTROLLER_SIGTRAP_H
#define CONTROL_CONTROLLER_SIGTRAP_H

#include "control/controller/task.h"

/* The kernel resets the handler of a fault that finds its signal blocked. */
#define FAULT_SIGNALS                                                                              \
	(SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) |     \
	 SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSYS))

enum handler_state {
	HANDLER_KNOWN,
	HANDLER_UNREAD,	   /* it was set before the attach; a thread has yet to be asked for it */
	HANDLER_UNREADABLE /* the same, but no thread may be made to ask */
};

/* What is known of the program's own action for SIGTRAP. */
struct sigtrap {
	enum handler_state state;
	uint64_t handler; /* or SIG_DFL or SIG_IGN */
	uint32_t flags;	  /* that came with the handler */
	bool delivered;	  /* the signal has been delivered since the action was set */
	bool was_reset;	  /* by a trap of ours, and has yet to be restored */
	unsigned calls_to_watch;
};

/* These keep `struct sigtrap` up to date. */
void sigtrap_on_new_program(struct traced_process *p, pid_t tid);
void sigtrap_on_loader(struct traced_process *p, bool starting_up);
void sigtrap_on_call(struct traced_process *p, const struct task *task);
void sigtrap_on_delivery(struct traced_process *p, struct task *task);
void sigtrap_on_step(struct traced_process *p, const struct task *task);

/* A task has met a trap of ours. Returns whether SIGTRAP was blocked, and blocks it again if so. */
bool sigtrap_on_trap(struct traced_process *p, struct task *task);

/* Queues a SIGTRAP again that was blocked and pending until a trap of ours released it. */
void sigtrap_send_again(const struct traced_process *p, const struct task *task,
			const siginfo_t *info);

/* Whether the action must be read or restored, which sigtrap_run_while_stopped() does. */
bool sigtrap_needs_all_stopped(struct traced_process *p);
void sigtrap_run_while_stopped(struct traced_process *p);

/* Restores the action if a trap has reset it. No task may be running. */
void sigtrap_restore_action(struct traced_process *p);

#endif
