/* SPDX-License-Identifier: BSD-2-Clause */
/* Letting a process go, as if it had never been traced. */
#include "control/controller/controller.h"

static bool try_clean_up(struct traced_process *p)
{
	return breakpoints_take_out(p) && semaphores_lower_all(p) &&
	       copies_clean(p, tracee_of(p), true);
}

void process_clean_up(struct traced_process *p)
{
	if (try_clean_up(p))
		return;
	process_hold_a_task(p, -1);
	if (!try_clean_up(p))
		report_failure(p, FAILURE_TRAP_LEFT, 0);
}

/* Our exit detaches from a task that is parked. With other handles open, that may be long. */
static bool must_wake(const struct task *task)
{
	const struct traced_process *p = task->process;
	bool we_stay = p->controller->handles > (p->awaits_claim ? 0 : 1);
	return task->call.interrupted || wait_would_be_late(task) ||
	       (we_stay && !task->wait.leave_asleep);
}

/*
 * A detach, or an interrupt that is still pending, would make a wait that is about to begin fail
 * with EINTR, when we are no longer there to restart it. So such calls are run to their exit first.
 */
static void flush_calls(struct traced_process *p)
{
	FOR_EACH_TASK(task, p) {
		if (!task_is_in_call(task) || syscall_changes_tasks(&task->regs))
			continue;
		if (task_is_held(task)) {
			task_interrupt(task);
			task_run(task, PTRACE_SYSCALL);
		} else if (task->state == TASK_PARKED && must_wake(task)) {
			task_interrupt(task);
		}
	}
	process_await_all_stopped(p, -1);
}

/* Returns whether the process will be stopped. */
static bool send_last_signals(struct traced_process *p, unsigned reason)
{
	signals_send_chosen(p, true);
	bool stays_stopped = false;
	FOR_EACH_TASK(task, p) {
		if (!task_is_thread(task) || task->state == TASK_EXITING)
			continue;
		/*
		 * Each thread gets its own SIGSTOP. With one for the process, the others would run
		 * until one thread had taken it.
		 */
		if (reason == PRELEASE_HANG)
			SYS(tgkill, p->pid, task->tid, SIGSTOP);
		stays_stopped |= reason == PRELEASE_HANG || task->job_stopped;
	}
	return stays_stopped;
}

/* A parked task need not be stopped, as it has no SIGTRAP queued. It stays until it wakes. */
static void detach_all(struct traced_process *p)
{
	for (struct task *task = TAILQ_LAST(&p->tasks.all, task_list), *older; task != NULL;
	     task = older) {
		older = TAILQ_PREV(task, task_list, in_process);
		if (task->state != TASK_PARKED)
			task_detach(task);
	}
}

/* Even a signal that it ignores ends a traced thread's wait, which waits.c then starts again. */
void process_release_late(struct traced_process *p)
{
	FOR_EACH_TASK_IN(task, p, TASK_STOPPED) {
		task->pending_event = EVENT_NONE;
		task->hold = EVENT_NONE;
		if (task_is_in_call(task) || task->wait.restarting)
			task_resume(task);
		else
			task_detach(task);
	}
}

/* Leaves nothing that process_release_late() could put back into a task. */
static void forget_client(struct traced_process *p)
{
	p->stops = 0;
	p->loader = (struct loader){ 0 };
	p->sigtrap = (struct sigtrap){ 0 };
	p->notices.sent = p->notices.answered = p->notices.raised;
	breakpoints_forget(p);
	p->phase = PHASE_RELEASED;
}

void process_release_sleepers(struct traced_process *p)
{
	struct traced_process *keeper =
		p->tasks.counts[TASK_PARKED] > 0 ? process_create(p->controller) : NULL;
	if (keeper == NULL)
		return;
	keeper->pid = p->pid;
	keeper->phase = PHASE_RELEASED;
	keeper->closed = true;
	FOR_EACH_TASK_IN(task, p, TASK_PARKED) {
		task_transfer(task, keeper, task->role);
		wait_on_park(task);
	}
}

/* While another handle has the same memory, its traps stay, and so the tasks must stay traced. */
int process_release(struct traced_process *p, unsigned reason)
{
	int error = 0;
	p->notices.wanted = false;
	p->stops &= ~(unsigned)(PROC_STOP_THREADS | PROC_STOP_CHILDREN);
	if (reason == PRELEASE_KILL && p->phase != PHASE_IDLE) {
		error = (int)SYS(kill, p->pid, SIGKILL);
		if (error == 0)
			events_await_end(p);
	}

	/* With the traps out first, a thread that is slow to stop can do no harm. */
	if (!vm_is_shared(p))
		breakpoints_take_out(p);
	process_await_all_stopped(p, -1);
	sigtrap_restore_action(p);
	recorder_take_hold_signals(p);

	bool stays_stopped = false;
	if (vm_is_shared(p)) {
		send_last_signals(p, reason);
		vm_leave(p);
	} else {
		process_clean_up(p);
		flush_calls(p);
		recorder_take_hold_signals(p);
		stays_stopped = send_last_signals(p, reason);
		detach_all(p);
	}
	forget_client(p);
	return error < 0 ? error : stays_stopped;
}
