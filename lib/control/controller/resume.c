/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The threads that the client holds, and what they get as it lets them go.
 *
 * Events are numbered. One that is reported suspends its thread or its whole process, and a resume
 * undoes the events that the host had taken when it asked. So a resume that crosses a report leaves
 * that report's threads stopped, and neither has to visit a thread that it does not affect.
 */
#include "control/controller/controller.h"

static uint64_t resumed_up_to(const struct task *task)
{
	return MAX(task->suspension.undone, task->process->suspension.undone);
}

bool task_is_suspended(const struct task *task)
{
	return task_is_thread(task) &&
	       MAX(task->suspension.by, task->process->suspension.by) > resumed_up_to(task);
}

static bool is_known(uint64_t event, uint64_t undone, uint64_t events_seen)
{
	return undone < event && event <= events_seen;
}

int process_find_suspended(struct traced_process *p, const struct request *request,
			   struct task **result)
{
	struct task *task = *result = task_find(p, request->tid);
	if (task == NULL || !task_is_thread(task) || task->state == TASK_EXITING)
		return -ESRCH;
	if (!is_known(task->suspension.by, resumed_up_to(task), request->events_seen) &&
	    !is_known(p->suspension.by, resumed_up_to(task), request->events_seen))
		return -EINPROGRESS;
	return task_is_stopped(task) ? 0 : -ESRCH;
}

/* ptrace can only replace a signal that is being delivered. Any other has to be sent. */
int task_choose_signal(struct task *task, int signal)
{
	struct traced_process *p = task->process;
	if (!task->signal_reported) {
		task->signal_to_send = signal;
		p->has_signals_to_send |= signal != 0;
		return 0;
	}
	task->signal = signal;
	if (signal == SIGTRAP)
		sigtrap_on_delivery(p, task);
	return 0;
}

int task_choose_siginfo(struct task *task, const siginfo_t *info)
{
	if (task->signal_reported)
		return (int)PTRACE(SETSIGINFO, task->tid, 0, info);
	task->chosen_siginfo = *info;
	return 0;
}

bool task_on_chosen_signal(struct task *task)
{
	if ((task->signals_sent & SIGNAL_BIT(task->signal)) == 0)
		return false;
	task->signals_sent &= ~SIGNAL_BIT(task->signal);
	if (task->chosen_siginfo.si_signo == task->signal)
		PTRACE(SETSIGINFO, task->tid, 0, &task->chosen_siginfo);
	task->chosen_siginfo.si_signo = 0;
	return true;
}

void process_send_signals(struct traced_process *p, bool all)
{
	if (!p->has_signals_to_send)
		return;
	p->has_signals_to_send = false;
	FOR_EACH_TASK(task, p) {
		if (task->signal_to_send != 0 && (all || !task_is_suspended(task))) {
			SYS(tgkill, p->pid, task->tid, task->signal_to_send);
			task->signals_sent |= SIGNAL_BIT(task->signal_to_send);
			task->signal_to_send = 0;
		}
		p->has_signals_to_send |= task->signal_to_send != 0;
	}
}

static bool any_is_suspended(const struct traced_process *p)
{
	return p->suspension.by > p->suspension.undone || p->tasks.counts[TASK_SUSPENDED] > 0;
}

int process_resume(struct traced_process *p, const struct request *request)
{
	struct task *task = NULL;
	if (request->tid != 0) {
		int error = process_find_suspended(p, request, &task);
		if (error < 0)
			return error;
	} else if (request->kind == REQUEST_RESUME && !any_is_suspended(p)) {
		return -EINPROGRESS;
	}

	if (task != NULL && (request->value & PROC_RESUME_STEP) != 0)
		client_step_ask(task, request->events_seen);
	if (task != NULL && (request->value & PROC_RESUME_ALONE) != 0) {
		task->suspension.undone = request->events_seen;
	} else {
		p->suspension.undone = request->events_seen;
		FOR_EACH_TASK_IN(each, p, TASK_SUSPENDED)
			task_hold(each);
	}
	if (task != NULL && task_is_held(task))
		task_hold(task);
	if (p->phase == PHASE_STOPPED && p->suspension.by <= request->events_seen)
		p->phase = PHASE_RUNNING;
	process_send_signals(p, false);
	return 0;
}

void process_stop_if_none_resumed(struct traced_process *p)
{
	if (p->phase != PHASE_RUNNING || p->suspension.by <= p->suspension.undone)
		return;
	FOR_EACH_TASK(task, p)
		if (task_is_thread(task) && task->state != TASK_EXITING && !task_is_suspended(task))
			return;
	p->stop_wanted = true;
}
