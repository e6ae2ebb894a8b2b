/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The single steps that the client asks for. The processor's trap flag serves only for an ordinary
 * instruction, so it is never set in a thread that sleeps in a call, forks or takes a signal:
 *
 *   a system call   the thread runs up to the call's exit
 *   a signal        is delivered with an interrupt pending, which stops the thread at the handler
 *   a breakpoint    step.c gets the thread past it, as for any resume
 */
#include "control/controller/controller.h"

void client_step_ask(struct task *task, uint64_t events_seen)
{
	bool has_hit =
		task->step.state != STEP_OVER_NONE || task->pending_event == EVENT_BREAKPOINT;
	task->client_step =
		(struct client_step){ .asked_at = events_seen, .took_breakpoint = has_hit };
}

/* A later stop of the whole process calls the step off. */
bool client_step_is_due(const struct task *task)
{
	uint64_t asked_at = task->client_step.asked_at;
	return asked_at != 0 && asked_at >= task->process->suspension.by;
}

void client_step_finish(struct task *task)
{
	if (client_step_is_due(task))
		task->client_step = (struct client_step){ .finished = true };
}

uint64_t client_step_signals(const struct task *task)
{
	return client_step_is_due(task) ? task->choice.sent : 0;
}

static bool is_in_kernel(const struct task *task)
{
	return task_is_in_call(task) || task->stop == STOP_IN_CALL || task->stop == STOP_EXIT ||
	       syscall_is_restarting(&task->regs);
}

bool client_step_needs_controller(const struct task *task)
{
	return client_step_is_due(task) && !task_stays_job_stopped(task) &&
	       (task->signal != 0 || !is_in_kernel(task));
}

/* If the signal has no handler, the instruction is still to be stepped. */
static void deliver_signal(struct task *task)
{
	struct place before = task_place(task);
	PTRACE(INTERRUPT, task->tid, 0, 0);
	task = task_run_until_held(task, PTRACE_CONT);
	if (task != NULL && !same_place(before, task_place(task)))
		client_step_finish(task);
}

/* The client sees no hit of a breakpoint from which it steps, but the loader's hook has to act. */
static bool take_breakpoint(struct task *task)
{
	struct traced_process *p = task->process;
	uint64_t pc = task_place(task).pc;
	bool is_new = !task->client_step.took_breakpoint && breakpoint_owners(p, pc) != 0;
	if (!is_new && !breakpoint_has_trap(breakpoint_find(p, pc)))
		return false;

	task->client_step.took_breakpoint = true;
	task->step.state = STEP_OVER_NEEDED;
	task->step.interrupted_at = (struct place){ 0 };
	task_hold(task);
	if (is_new)
		loader_on_hit(p, task);
	return true;
}

static enum step_kind read_step_kind(const struct task *task)
{
	unsigned char code[MAX_INSTRUCTION_SIZE] = { 0 };
	read_hiding_traps(task->process, task_place(task).pc, code, sizeof(code));
	return instruction_step_kind(&task->regs, code);
}

void client_step_run(struct task *task)
{
	struct traced_process *p = task->process;
	if (task->signal != 0) {
		deliver_signal(task);
		return;
	}

	/* A trap that we do not know may be one of ours that the program has copied. */
	enum step_kind kind = read_step_kind(task);
	if (kind == STEP_UPROBE && breakpoint_owners(p, task_place(task).pc) == 0 &&
	    copies_take_trap(p, task->tid, task_place(task).pc))
		kind = read_step_kind(task);
	if (take_breakpoint(task))
		return;

	if (kind == STEP_SYSCALL) {
		task_resume(task);
	} else {
		task->step.kind = kind;
		real_step_start(task, NULL);
	}
}
