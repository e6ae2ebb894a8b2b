/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The client's watchpoints. Each takes one debug register or several, for which it competes with
 * the breakpoints of breakpoint_registers.c. That file loads both kinds into the threads.
 */
#ifndef CONTROL_CONTROLLER_WATCHPOINTS_H
#define CONTROL_CONTROLLER_WATCHPOINTS_H

#include "arch/debug_regs.h"
#include "control/protocol.h"

struct task;
struct traced_process;

/* What one debug register watches. All zeroes is nothing. */
struct watched {
	struct watchpoint whole;
	struct debug_slot piece;
};

/* These two return 0 or a negative errno. */
int watchpoint_set(struct traced_process *p, struct watchpoint watchpoint);
int watchpoint_delete(struct traced_process *p, struct watchpoint watchpoint);

bool watchpoints_exist(const struct traced_process *p);

/* Notes the hits among a task's registers that have `fired`. Returns whether any watches data. */
bool watchpoints_on_trap(struct task *task, unsigned fired);

/* Returns an unreported hit of a watchpoint that still exists, or NULL. */
const struct watchpoint *watchpoints_first_hit(const struct task *task);

/* Forgets a task's hits of one watchpoint, or with NULL of all. */
void watchpoints_forget_hits(struct task *task, const struct watchpoint *watchpoint);

#endif
