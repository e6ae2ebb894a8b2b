/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The threads that the client holds, and letting them go.
 *
 * Events are numbered. One that is reported suspends its thread or its whole process, and a resume
 * undoes the events that the host had taken when it asked. So a resume that crosses a report leaves
 * that report's threads stopped, and neither has to visit a thread that it does not affect.
 */
#include "control/controller/controller.h"

uint64_t task_resumed_up_to(const struct task *task)
{
	return MAX(task->suspension.undone, task->process->suspension.undone);
}

bool task_is_suspended(const struct task *task)
{
	return task_is_thread(task) &&
	       MAX(task->suspension.by, task->process->suspension.by) > task_resumed_up_to(task);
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
	uint64_t undone = task_resumed_up_to(task);
	uint64_t seen = request->events_seen;
	if (!is_known(task->suspension.by, undone, seen) &&
	    !is_known(p->suspension.by, undone, seen) &&
	    !is_known(p->suspended_before_by, undone, seen))
		return -EINPROGRESS;
	return task_is_stopped(task) ? 0 : -ESRCH;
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
	signals_send_chosen(p, false);
	return 0;
}

void process_stop_if_none_resumed(struct traced_process *p)
{
	if (p->phase != PHASE_RUNNING || p->suspension.by <= p->suspension.undone ||
	    process_stops_threads_only(p))
		return;
	FOR_EACH_TASK(task, p)
		if (task_is_thread(task) && task->state != TASK_EXITING && !task_is_suspended(task))
			return;
	p->stop_wanted = true;
}
