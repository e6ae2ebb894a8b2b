/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding out what a SIGTRAP means: a breakpoint, the end of a step, or the program's own. */
#include "control/controller/controller.h"

#define EXIT_STOP_CODE (SIGTRAP | PTRACE_EVENT_EXIT << 8)

static uint64_t trap_addr(const struct task *task)
{
	return task_place(task).pc - TRAP_ADVANCE;
}

static void on_breakpoint(struct traced_process *p, struct task *task, uint64_t addr)
{
	task_move(task, addr);
	debug_regs_skip_hit(&task->regs, false);
	if (same_place(task->step.interrupted_at, task_place(task))) {
		task->step.interrupted_at = (struct place){ 0 };
		task->step.state = STEP_OVER_NEEDED;
		return;
	}
	task->pending_event = EVENT_BREAKPOINT;
	if ((breakpoint_owners(p, addr) & (OWNER_CLIENT | OWNER_DUPLICATE)) == OWNER_DUPLICATE)
		task->duplicate_pc = addr;
	loader_on_hit(p, task);
}

/* Sends a task back to where it met a trap, to go on as if it had not. */
static void pass_over(struct task *task, uint64_t addr)
{
	task_move(task, addr);
	task->step.state = STEP_OVER_NEEDED;
}

/*
 * A thread may have run into a trap just before its breakpoint was deleted. If a trap is there
 * again, it is a uprobe's, unless the thread meets it a second time.
 */
static bool take_trap_instruction(struct traced_process *p, struct task *task)
{
	uint64_t addr = trap_addr(task);
	const struct breakpoint *known = breakpoint_find(p, addr);
	if (breakpoint_has_trap(known) && known->copied && !copy_is_intact(p, known))
		breakpoint_note_removed_copy(p, addr);
	bool had_trap = known != NULL && known->had_trap;
	if (breakpoint_has_trap(known) ||
	    (had_trap && tracee_peek(tracee_of(p), addr) != TRAP_INSTRUCTION)) {
		on_breakpoint(p, task, addr);
		return true;
	}
	if (had_trap && known->code.first != TRAP_INSTRUCTION &&
	    !same_place(task->step.retried_at, task_place(task))) {
		task->step.retried_at = task_place(task);
		pass_over(task, addr);
		return true;
	}

	if (!copies_take_trap(p, task->tid, addr))
		return false;
	if (breakpoint_has_trap(breakpoint_find(p, addr)))
		on_breakpoint(p, task, addr);
	else
		pass_over(task, addr);
	return true;
}

/*
 * SIGTRAP is not queued twice, so one that was pending can hide that of a breakpoint. Returns that
 * breakpoint's address, or 0. A SIGTRAP from kill() is pending for the whole process, and hides
 * none.
 */
static uint64_t swallowed_hit(const struct traced_process *p, const struct task *task,
			      const siginfo_t *info, bool register_fired)
{
	if (register_fired)
		return task_place(task).pc;
	bool met_trap = info->si_code < SI_USER &&
			breakpoint_has_trap(breakpoint_find(p, trap_addr(task))) &&
			!same_place(task->step.ended_at, task_place(task));
	return met_trap ? trap_addr(task) : 0;
}

/*
 * Whether a SIGTRAP is the end of our step. If the kernel ran the instruction for a uprobe, that
 * signal looks like one from kill().
 */
static bool ends_step(const struct task *task, const siginfo_t *info)
{
	if (task->step.kind == STEP_TRAPS || regs_self_stepping(&task->step.real.regs_before))
		return false;
	if (task->step.kind == STEP_UPROBE && info->si_code == SI_USER)
		return task_place(task).pc != regs_get(&task->step.real.regs_before, REG_PC);
	return info->si_code == TRAP_TRACE || info->si_code == TRAP_BRKPT;
}

bool trap_on_signal(struct traced_process *p, struct task *task)
{
	siginfo_t info = { .si_code = SI_USER };
	if (PTRACE(GETSIGINFO, task->tid, 0, &info) < 0 || info.si_code == EXIT_STOP_CODE)
		return true; /* it has been killed meanwhile, and nothing tells whose trap this was
			      */

	uint64_t pc = task_place(task).pc;
	unsigned here = debug_regs_break_at(&task->debug_regs, pc);
	unsigned armed = here | debug_regs_watching(&task->debug_regs);
	unsigned fired =
		armed != 0 && info.si_code != TRAP_SI_CODE ? debug_regs_take_hits(task->tid) : 0;
	bool watched = watchpoints_on_trap(task, fired);
	bool register_fired = (fired & here) != 0;
	if (task_is_stepping(task)) {
		/* A breakpoint may have been set at the instruction just before it could run. */
		if (info.si_code != TRAP_SI_CODE || task->step.kind == STEP_UPROBE)
			return ends_step(task, &info);
		real_step_cancel(task);
	}

	if (info.si_code == TRAP_HWBKPT) {
		sigtrap_on_trap(p, task);
		if (register_fired || !watched)
			on_breakpoint(p, task, pc);
		return true;
	}
	if (info.si_code == TRAP_SI_CODE && take_trap_instruction(p, task)) {
		sigtrap_on_trap(p, task);
		return true;
	}

	uint64_t addr = swallowed_hit(p, task, &info, register_fired);
	if (addr == 0) {
		bool was_blocked = watched && info.si_code <= 0 && sigtrap_on_trap(p, task);
		if (was_blocked)
			sigtrap_send_again(p, task, &info);
		return was_blocked;
	}

	/*
	 * If the pending signal was not blocked, the thread takes it, and hits the trap again
	 * later.
	 */
	if (!sigtrap_on_trap(p, task)) {
		task_move(task, addr);
		debug_regs_skip_hit(&task->regs, false);
		return false;
	}
	sigtrap_send_again(p, task, &info);
	on_breakpoint(p, task, addr);
	return true;
}
