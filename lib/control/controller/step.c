/* SPDX-License-Identifier: BSD-2-Clause */
/* Taking a task past the breakpoint on which it stands. */
#include "control/controller/controller.h"

void step_over_finish(struct task *task)
{
	task->step.state = STEP_OVER_NONE;
	task->step.kind = STEP_DONE;
	task->step.needs_lift = false;
	task->step.ended_at = task_place(task);
}

static enum emulation_reach reach(struct traced_process *p)
{
	if (watchpoints_exist(p))
		return REACH_REGISTERS;
	return vm_all_stopped(p) ? REACH_DATA : REACH_STACK;
}

/* Emulates the instruction. The trap stays in, so other tasks may run meanwhile. */
bool step_by_emulation(struct traced_process *p, struct task *task)
{
	if (task->step.kind != STEP_DONE)
		return false;

	unsigned char code[MAX_INSTRUCTION_SIZE] = { 0 };
	bool complete =
		read_hiding_traps(p, task_place(task).pc, code, sizeof(code)) == sizeof(code);
	const struct breakpoint *breakpoint = breakpoint_find(p, task_place(task).pc);
	task->step.kind = complete && client_step_signals(task) == 0 &&
					  (breakpoint == NULL || !breakpoint->register_only)
				  ? instruction_emulate(task->tid, &task->regs, code, reach(p))
				  : instruction_step_kind(&task->regs, code);
	if (task->step.kind != STEP_DONE)
		return false;
	debug_regs_skip_hit(&task->regs, false);
	task->regs_changed = true;
	step_over_finish(task);
	client_step_finish(task);
	return true;
}

/*
 * Gets past a breakpoint while other tasks run. Only a trap needs emulation: under a debug
 * register, or a deleted breakpoint, the instruction runs when the task resumes.
 */
bool step_in_place(struct traced_process *p, struct task *task)
{
	const struct breakpoint *breakpoint = breakpoint_find(p, task_place(task).pc);
	if (breakpoint_has_trap(breakpoint))
		return step_by_emulation(p, task);
	if (breakpoint != NULL && breakpoint->in_register) {
		debug_regs_skip_hit(&task->regs, true);
		task->regs_changed = true;
	}
	step_over_finish(task);
	return true;
}

void step_with_trap_lifted(struct traced_process *p, struct task *task)
{
	if (!breakpoint_lift_trap(p, task_place(task).pc)) {
		p->failed = true;
		return;
	}
	real_step_start(task, NULL);
	task_await_held(task);
	breakpoint_lower_trap(p);
}
