/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Having the processor run one instruction. The task is started like any other, and its next stop
 * ends the step, or starts another round of it. An interrupt that comes first calls the step off,
 * so a load that waits for another thread can always be stopped. A system call runs only up to its
 * entry, as it may sleep.
 */
#include "control/controller/controller.h"

#define TRAP_BIT SIGNAL_BIT(SIGTRAP)

static uint64_t start_pc(const struct task *task)
{
	return regs_get(&task->step.real.regs_before, REG_PC);
}

static bool has_not_moved(const struct task *task)
{
	return task_place(task).pc == start_pc(task);
}

static void run_once(struct task *task)
{
	struct real_step *real = &task->step.real;
	task->step.state = STEP_OVER_RUNNING;
	if (real->uses_copy) {
		displacement_enter(&real->displacement, &task->regs);
		real->at_copy = task->regs_changed = true;
	} else if (debug_regs_break_at(&task->debug_regs, task_place(task).pc) != 0) {
		debug_regs_skip_hit(&task->regs, true);
		task->regs_changed = true;
	}
	task_run(task, task->step.kind == STEP_SYSCALL ? PTRACE_SYSCALL : PTRACE_SINGLESTEP);
}

/* Signals are left pending if a handler would return to a trap. */
void real_step_start(struct task *task, const struct displacement *copy)
{
	struct traced_process *p = task->process;
	if (task_is_thread(task))
		breakpoints_load_registers(p, task);
	bool has_trap = breakpoint_has_trap(breakpoint_find(p, task_place(task).pc));
	uint64_t held_back = has_trap ? ~(FAULT_SIGNALS | client_step_signals(task)) : 0;
	task_fetch_mask(task);
	task->step.real = (struct real_step){
		.has_trap = has_trap,
		.uses_copy = copy != NULL,
		.displacement = copy != NULL ? *copy : (struct displacement){ .from = 0 },
		.regs_before = task->regs,
		.own_mask = task->mask,
		.step_mask = (task->mask | held_back) & ~TRAP_BIT,
	};
	if (task->step.real.step_mask != task->mask)
		task_store_mask(task, task->step.real.step_mask);
	run_once(task);
}

void real_step_fix_regs(struct task *task)
{
	struct real_step *real = &task->step.real;
	if (!real->at_copy)
		return;
	displacement_leave(&real->displacement, task->tid, &task->regs);
	real->at_copy = false;
	task->regs_changed = true;
}

void real_step_cancel(struct task *task)
{
	struct real_step *real = &task->step.real;
	step_clean_up(task->tid, task->step.kind, &real->regs_before, &task->regs);
	debug_regs_skip_hit(&task->regs, false);
	task->regs_changed = true;
	task->mask = real->own_mask;
	if (real->step_mask != real->own_mask)
		task_store_mask(task, real->own_mask);
	if (real->put_off.si_signo != 0)
		sigtrap_send_again(task->process, task, &real->put_off);
	if (real->uses_copy)
		step_aside_end(task);
	task->step.state = STEP_OVER_NONE;
	task->step.kind = STEP_DONE;
}

static void discard_signal(struct task *task)
{
	task->signal = 0;
	task->pending_event = EVENT_NONE;
}

/* Whether it has stopped for a signal that the instruction has not raised. */
static bool has_sent_signal(const struct task *task)
{
	if (task->signal == 0 || task->signal == SIGSTOP || task->choice.has_arrived)
		return task->signal != 0;
	siginfo_t info = { .si_code = SI_USER };
	PTRACE(GETSIGINFO, task->tid, 0, &info);
	return info.si_code <= 0;
}

/* A step runs with SIGTRAP unblocked, and so may receive one that the program had blocked. */
static bool put_off_blocked_trap(struct task *task)
{
	struct real_step *real = &task->step.real;
	if (task->signal != SIGTRAP || (real->own_mask & TRAP_BIT) == 0 || !has_sent_signal(task))
		return false;
	PTRACE(GETSIGINFO, task->tid, 0, &real->put_off);
	discard_signal(task);
	return true;
}

/* Without a breakpoint to hit again, one round of a string instruction is a step. */
static bool has_more_rounds(const struct task *task)
{
	return task->step.kind == STEP_REPEATED && task->signal == 0 &&
	       breakpoint_owners(task->process, start_pc(task)) != 0;
}

/* The instruction has not run, and stops.c decides anew how it is to. */
static void call_off(struct task *task)
{
	real_step_cancel(task);
	if (breakpoint_owners(task->process, start_pc(task)) != 0)
		task->step.state = STEP_OVER_NEEDED;
}

/* A fault must name the instruction's own address, and may even be due to the copy's. */
static void retry_in_place(struct task *task)
{
	discard_signal(task);
	task_move(task, start_pc(task));
	call_off(task);
	task->step.needs_lift = true;
}

static void conclude(struct task *task, bool signal_was_sent)
{
	real_step_cancel(task);
	if (task->stop == STOP_OUR_TRAP) {
		sigtrap_on_step(task->process, task);
		client_step_finish(task);
	}

	/* A client that steps into a handler may never let it return, so there the hit counts
	 * again. */
	if (task->step.real.has_trap && signal_was_sent && has_not_moved(task) &&
	    !task->choice.has_arrived)
		task->step.interrupted_at = task_place(task);
	step_over_finish(task);
}

void real_step_on_status(struct task *task)
{
	if (task->stop == STOP_EVENT) {
		call_off(task);
		return;
	}

	bool put_off = put_off_blocked_trap(task);
	bool sent = has_sent_signal(task);
	if (has_not_moved(task) && (put_off || has_more_rounds(task)))
		run_once(task);
	else if (task->step.real.uses_copy && task->signal != 0 && task->signal != SIGTRAP && !sent)
		retry_in_place(task);
	else
		conclude(task, sent);
}
