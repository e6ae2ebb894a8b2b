/* SPDX-License-Identifier: BSD-2-Clause */
/* Taking a task past the breakpoint on which it stands. */
#include "control/controller/controller.h"

static void finish(struct task *task)
{
	task->step.state = STEP_OVER_NONE;
	task->step.kind = STEP_DONE;
	task->step.in_place = false;
	task->step.ended_at = task_place(task);
}

static enum emulation_reach reach(struct traced_process *p)
{
	if (watchpoints_exist(p))
		return REACH_REGISTERS;
	return vm_all_stopped(p) ? REACH_DATA : REACH_STACK;
}

/* A signal that the client has chosen for a step comes before the instruction. */
static uint64_t signals_due(const struct task *task)
{
	return client_step_is_due(task) ? task->signals_sent : 0;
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
	task->step.kind = complete && signals_due(task) == 0 &&
					  (breakpoint == NULL || !breakpoint->register_only)
				  ? instruction_emulate(task->tid, &task->regs, code, reach(p))
				  : instruction_step_kind(&task->regs, code);
	if (task->step.kind != STEP_DONE)
		return false;
	debug_regs_skip_hit(&task->regs, false);
	task->regs_changed = true;
	finish(task);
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
	finish(task);
	return true;
}

static struct task *run_once(struct task *task)
{
	task->step.state = STEP_OVER_RUNNING;
	if (debug_regs_break_at(&task->debug_regs, task_place(task).pc)) {
		debug_regs_skip_hit(&task->regs, true);
		task->regs_changed = true;
	}

	/* After an interrupt, the step may be over, and only its signal is still to come. */
	struct displacement *displacement = &task->step.displacement;
	if (task->step.is_aside && task_place(task).pc == displacement->from) {
		displacement_enter(displacement, &task->regs);
		task->regs_changed = true;
	} else {
		task->step.is_aside = false;
	}
	return task_run_until_held(task, task->step.kind == STEP_SYSCALL ? PTRACE_SYSCALL
									 : PTRACE_SINGLESTEP);
}

bool step_on_stop(struct task *task)
{
	if (task->step.state != STEP_OVER_RUNNING)
		return false;
	task->step.state = STEP_OVER_NEEDED;
	return true;
}

/* Without a breakpoint to hit again, one round of a string instruction is a step. */
static bool must_repeat(const struct task *task, uint64_t addr)
{
	return task->step.state == STEP_OVER_RUNNING ||
	       (task->step.kind == STEP_REPEATED && task->signal == 0 &&
		task_place(task).pc == addr && breakpoint_owners(task->process, addr) != 0);
}

static bool signal_was_sent(const struct task *task)
{
	siginfo_t info = { .si_code = SI_USER };
	PTRACE(GETSIGINFO, task->tid, 0, &info);
	return info.si_code <= 0 || task->signal == SIGSTOP;
}

/*
 * A step runs with SIGTRAP unblocked, and so may receive one that the program had blocked. If so,
 * this saves it in `aside`, to be sent again, and returns true.
 */
static bool set_trap_aside(struct task *task, uint64_t mask, siginfo_t *aside)
{
	if (task->signal != SIGTRAP || (mask & SIGNAL_BIT(SIGTRAP)) == 0 || !signal_was_sent(task))
		return false;
	PTRACE(GETSIGINFO, task->tid, 0, aside);
	task->signal = 0;
	task->pending_event = EVENT_NONE;
	return true;
}

/* A fault must name the instruction's own address, and may even be due to the copy's. */
static bool undo_fault_of_copy(struct task *task, uint64_t addr)
{
	if (task->signal == 0 || task->signal == SIGTRAP || signal_was_sent(task))
		return false;
	task->signal = 0;
	task->pending_event = EVENT_NONE;
	task->step.in_place = true;
	task_move(task, addr);
	return true;
}

/*
 * Runs the real instruction; if a trap has to be lifted for that, while no other task runs. A
 * system call runs only up to its entry, as it may sleep until another thread wakes it.
 */
void step_for_real(struct traced_process *p, struct task *task)
{
	uint64_t addr = task_place(task).pc;
	if (task_is_thread(task))
		breakpoints_load_registers(p, task);
	bool is_aside = task->step.is_aside;
	if (!is_aside && !breakpoint_lift_trap(p, addr, true)) {
		p->failed = true;
		return;
	}

	/* Block signals if a handler would return to a trap. They stay pending, with their siginfo.
	 */
	bool has_trap = breakpoint_has_trap(breakpoint_find(p, addr));
	task_fetch_mask(task);
	uint64_t mask = task->mask;
	uint64_t step_mask = (mask | (has_trap ? ~(FAULT_SIGNALS | signals_due(task)) : 0)) &
			     ~SIGNAL_BIT(SIGTRAP);
	if (step_mask != mask)
		task_store_mask(task, step_mask);

	task->step.regs_before = task->regs;
	siginfo_t aside = { 0 };
	while ((task = run_once(task)) != NULL) {
		bool put_off = set_trap_aside(task, mask, &aside) && task_place(task).pc == addr;
		if (!put_off && !must_repeat(task, addr))
			break;
	}
	if (!is_aside)
		breakpoint_lift_trap(p, addr, false);
	if (task == NULL)
		return;

	task->step.is_aside = false;
	bool undone = is_aside && undo_fault_of_copy(task, addr);
	step_clean_up(task->tid, task->step.kind, &task->step.regs_before, &task->regs);
	debug_regs_skip_hit(&task->regs, false);
	task->regs_changed = true;
	task->mask = mask;
	if (step_mask != mask)
		task_store_mask(task, mask);
	if (aside.si_signo != 0)
		sigtrap_send_again(p, task, &aside);
	if (task->stop == STOP_OUR_TRAP) {
		sigtrap_on_step(p, task);
		client_step_finish(task);
	}
	if (has_trap && task->signal != 0 && task_place(task).pc == addr && signal_was_sent(task))
		task->step.interrupted_at = task_place(task);
	if (!undone)
		finish(task);
}
