/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Stopping and starting a task. A ptrace request fails only if its task has been killed, which a
 * wait status will tell us, so failures are not checked here.
 */
#include "control/controller/controller.h"

void task_hold(struct task *task)
{
	bool awaits_host = task->awaited_notice > task->process->notices.answered;
	task_set_state(task, awaits_host ? TASK_AWAITING_HOST : TASK_STOPPED);
}

/* The client knows a breakpoint by one address, in whichever mapping it is hit. */
struct regs task_regs_for_client(const struct task *task)
{
	const struct traced_process *p = task->process;
	struct regs regs = task->regs;
	if (task->duplicate_pc != 0 && task->duplicate_pc == task_place(task).pc &&
	    breakpoint_find(p, task->duplicate_pc)->origin != 0)
		regs_set(&regs, REG_PC, breakpoint_find(p, task->duplicate_pc)->origin);
	return regs;
}

void task_move(struct task *task, uint64_t pc)
{
	regs_set(&task->regs, REG_PC, pc);
	task->regs_changed = true;
}

void task_fetch_mask(struct task *task)
{
	PTRACE(GETSIGMASK, task->tid, sizeof(task->mask), &task->mask);
}

void task_store_mask(const struct task *task, uint64_t mask)
{
	PTRACE(SETSIGMASK, task->tid, sizeof(mask), &mask);
}

bool task_has_queued(const struct task *task, bool (*matches)(const siginfo_t *info))
{
	siginfo_t queued[8];
	struct __ptrace_peeksiginfo_args range = { .nr = ARRAY_LEN(queued) };
	for (long count; (count = PTRACE(PEEKSIGINFO, task->tid, &range, queued)) > 0;) {
		for (long i = 0; i < count; i++)
			if (matches(&queued[i]))
				return true;
		range.off += (uint64_t)count;
	}
	return false;
}

struct task *tasks_first_live_thread(const struct traced_process *p)
{
	FOR_EACH_TASK(task, p)
		if (task_is_thread(task) && task->state != TASK_EXITING)
			return task;
	return NULL;
}

bool task_stays_job_stopped(const struct task *task)
{
	return task->job_stopped &&
	       !(task_is_thread(task) && (task->process->stops & PROC_STOP_JOB_CONTROL) != 0);
}

void task_interrupt(struct task *task)
{
	task->call.interrupted = true;
	if (task->state == TASK_STOPPING)
		return;
	PTRACE(INTERRUPT, task->tid, 0, 0);
	task->process->controller->stopping = task->process;
	task_set_state(task, TASK_STOPPING);
}

bool tasks_interrupt_all(struct traced_process *p)
{
	FOR_EACH_TASK_IN(task, p, TASK_RUNNING)
		task_interrupt(task);
	return tasks_all_stopped(p);
}

void task_run(struct task *task, int ptrace_request)
{
	if (task->regs_changed)
		regs_store(task->tid, &task->regs);
	SYS(ptrace, ptrace_request, task->tid, 0, task->signal);
	task->regs_changed = false;
	task->duplicate_pc = 0;
	signals_on_run(task);
	children_abandon(task);
	if (task->state != TASK_STOPPING)
		task_set_state(task, TASK_RUNNING);
}

struct task *task_await_held(struct task *task)
{
	struct traced_process *p = task->process;
	pid_t tid = task->tid;
	uint32_t execs = p->execs;
	while (task != NULL && task_is_running(task) && events_take(p->controller, -1, 0))
		task = p->execs == execs ? task_find(p, tid) : NULL;
	return task != NULL && task_is_held(task) ? task : NULL;
}

struct task *task_run_until_held(struct task *task, int ptrace_request)
{
	task_run(task, ptrace_request);
	return task_await_held(task);
}

static bool stops_at_calls(const struct traced_process *p, const struct task *task)
{
	bool may_trap = !process_records(p, RECORD_WITHOUT_TRAPS);
	bool wanted = process_traces_calls(p) || (may_trap && p->sigtrap.calls_to_watch > 0) ||
		      loader_needs_calls(p);
	return task->call.stop_at_next || task->calls_to_follow > 0 || task->call.loading ||
	       task_is_in_call(task) || task_is_vfork_child(task) || client_step_is_due(task) ||
	       (wanted && task_is_thread(task));
}

/* Whether, once resumed, the task is sure to stop before it runs another instruction. */
static bool will_park(const struct task *task)
{
	if (task->vfork.child != 0)
		return true;
	return task_is_in_call(task) &&
	       (task->call.state == CALL_TRACED || task->wait.leave_asleep) &&
	       task->state != TASK_STOPPING && !syscall_changes_tasks(&task->regs);
}

void task_resume(struct task *task)
{
	struct traced_process *p = task->process;
	if (task->stop == STOP_EXIT) {
		family_let_exit(task);
		return;
	}
	if (task_stays_job_stopped(task) && task->stop == STOP_EVENT) {
		task_run(task, PTRACE_LISTEN);
		return;
	}

	/*
	 * A task that we took out of a job-control stop must return to it before it runs any code.
	 */
	if (task_stays_job_stopped(task))
		task_interrupt(task);

	/*
	 * A parked task is released without a stop, so its debug registers must be empty
	 * beforehand.
	 */
	bool parks = will_park(task);
	if (parks || !task_is_thread(task))
		breakpoints_unload_registers(task);
	else
		breakpoints_load_registers(p, task);

	if (task_is_in_call(task))
		wait_on_resume(task);
	task_run(task, stops_at_calls(p, task) ? PTRACE_SYSCALL : PTRACE_CONT);
	if (parks) {
		task_set_state(task, TASK_PARKED);
		wait_on_park(task);
	}
}

void task_detach(struct task *task)
{
	if (task_is_held(task)) {
		breakpoints_unload_registers(task);
		wait_on_detach(task);
		task_run(task, PTRACE_DETACH);
	}
	task_remove(task);
}
