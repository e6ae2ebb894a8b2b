/* SPDX-License-Identifier: BSD-2-Clause */
/* Deciding what happens next: run on, step a task, or stop them all. */
#include "control/controller/controller.h"

/* Does what a held task needs as far as others may run meanwhile, and returns its next state. */
static enum task_state prepare_task(struct traced_process *p, struct task *task)
{
	if (task_is_suspended(task))
		return TASK_SUSPENDED;
	if (task_next_event(task) != EVENT_NONE)
		return TASK_TO_REPORT;
	task_drop_events(task);
	if (task->step.state != STEP_OVER_NONE && !step_in_place(p, task))
		return step_may_go_aside(task) ? TASK_ASIDE_DUE : TASK_TO_STEP;
	if (task->role == ROLE_VFORK_LEAVING)
		return TASK_TO_DETACH;
	if (task->client_step.finished)
		return TASK_TO_REPORT;
	return client_step_needs_controller(task) ? TASK_STEP_DUE : TASK_READY;
}

/*
 * Moves tasks from the front of a state's list to the states that they need, until one stays. A
 * finished step is reported first, as any other event would tell the client that it is called off.
 */
static void sort_from(struct traced_process *p, enum task_state state)
{
	FOR_EACH_TASK_IN(task, p, state) {
		enum task_state next = prepare_task(p, task);
		if (next == state)
			return;
		task_set_state(task, next);
		if (task->client_step.finished)
			task_put_first(task);
	}
}

/* A breakpoint may have gone since a task was sorted, so the next in each line is checked again. */
static void sort_tasks(struct traced_process *p)
{
	sort_from(p, TASK_STOPPED);
	sort_from(p, TASK_TO_REPORT);
	sort_from(p, TASK_ASIDE_DUE);
	sort_from(p, TASK_TO_STEP);
	sort_from(p, TASK_STEP_DUE);
}

void process_recheck_events(struct traced_process *p)
{
	FOR_EACH_TASK_IN(task, p, TASK_TO_REPORT)
		task_hold(task);
}

static bool stops_threads_only(const struct traced_process *p)
{
	return (p->stops & PROC_STOP_THREAD_ONLY) != 0;
}

static bool must_report_stop(const struct traced_process *p)
{
	return p->stop_wanted || (p->tasks.counts[TASK_TO_REPORT] > 0 && !stops_threads_only(p));
}

static bool needs_all_stopped(struct traced_process *p)
{
	const size_t *counts = p->tasks.counts;
	return must_report_stop(p) || counts[TASK_TO_STEP] > 0 || counts[TASK_TO_DETACH] > 0 ||
	       sigtrap_needs_all_stopped(p);
}

/* Does one thing that needs every task stopped. Returns whether there may be more. */
static bool act_while_stopped(struct traced_process *p)
{
	if (sigtrap_needs_all_stopped(p)) {
		sigtrap_run_while_stopped(p);
		return true;
	}

	struct task *task = tasks_first(p, TASK_TO_STEP);
	if ((task != NULL || p->tasks.counts[TASK_TO_DETACH] > 0) && !vm_all_stopped(p)) {
		vm_await_all_stopped(p);
		return true;
	}
	if (task != NULL) {
		step_for_real(p, task);
		return true;
	}

	family_release_vfork_children(p);
	if (p->tasks.counts[TASK_TO_REPORT] > 0)
		return process_report_next(p);
	if (p->stop_wanted)
		process_report_request(p);
	return false;
}

/* The client may have resumed one thread alone since these were sorted. */
static void resume_ready_tasks(struct traced_process *p)
{
	loader_update_hook(p);
	FOR_EACH_TASK_IN(task, p, TASK_READY) {
		if (task_is_suspended(task))
			task_set_state(task, TASK_SUSPENDED);
		else
			task_resume(task);
	}
}

/* The traps are out until a vfork is over, which only its parent can tell us. It runs no code. */
static void resume_vfork_parents(struct traced_process *p)
{
	FOR_EACH_TASK_IN(task, p, TASK_READY)
		if (task->vfork.child != 0 && !task_is_suspended(task))
			task_resume(task);
}

/*
 * Returns whether there may be more to do. Unless only threads stop, every pending event is
 * reported before any task runs again, so no thread can starve another.
 */
static bool advance_once(struct traced_process *p)
{
	family_restore_traps(p);
	sort_tasks(p);
	if (stops_threads_only(p) && process_report_next(p))
		return true;
	if (p->tasks.counts[TASK_ASIDE_DUE] > 0) {
		step_aside(p, tasks_first(p, TASK_ASIDE_DUE));
		return true;
	}
	if (needs_all_stopped(p)) {
		if (!tasks_interrupt_all(p))
			return false;
		if (act_while_stopped(p))
			return true;
	}
	if (p->phase != PHASE_RUNNING || must_report_stop(p))
		return false;
	if (p->vm->breakpoints.traps_out) {
		resume_vfork_parents(p);
		return false;
	}

	resume_ready_tasks(p);
	struct task *task = tasks_first(p, TASK_STEP_DUE);
	if (task != NULL)
		client_step_run(task);
	return task != NULL || p->stop_wanted;
}

void process_advance(struct traced_process *p)
{
	while (p->phase == PHASE_RUNNING && !p->failed && advance_once(p))
		continue;
}
