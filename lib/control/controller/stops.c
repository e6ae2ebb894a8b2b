/* SPDX-License-Identifier: BSD-2-Clause */
/* Deciding what happens next: run on, step a task, or stop them all. */
#include "control/controller/controller.h"

/* Does what a held task needs as far as others may run meanwhile, and returns its next state. */
static enum task_state prepare_task(struct traced_process *p, struct task *task)
{
	if (task_is_suspended(task))
		return TASK_SUSPENDED;
	call_announce_exec(task);
	if (task->state == TASK_AWAITING_HOST)
		return TASK_AWAITING_HOST;
	recorder_take_event(task);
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

static bool must_report_stop(const struct traced_process *p)
{
	return p->stop_wanted ||
	       (p->tasks.counts[TASK_TO_REPORT] > 0 && !process_stops_threads_only(p));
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
		step_with_trap_lifted(p, task);
		return true;
	}

	family_release_vfork_children(p);
	if (p->tasks.counts[TASK_TO_REPORT] > 0)
		return process_report_next(p);
	if (p->stop_wanted)
		process_report_request(p);
	return false;
}

/* Starts a step for which the others need not stop. Returns false if none can start. */
static bool start_step(struct traced_process *p)
{
	if (p->tasks.counts[TASK_STEP_DUE] > 0)
		client_step_run(tasks_first(p, TASK_STEP_DUE));
	else if (p->tasks.counts[TASK_ASIDE_DUE] > 0 && step_aside_is_free(p))
		step_aside_start(tasks_first(p, TASK_ASIDE_DUE));
	else
		return false;
	return true;
}

/* The client may have resumed one thread alone since these were sorted. */
static void resume_ready_tasks(struct traced_process *p)
{
	FOR_EACH_TASK_IN(task, p, TASK_READY) {
		if (task_is_suspended(task))
			task_set_state(task, TASK_SUSPENDED);
		else
			task_resume(task);
	}
}

/*
 * The traps are out until a vfork is over, which only its parent can tell us. That runs no code
 * before it stops again, so it is resumed even if the client holds it.
 */
static void resume_vfork_parents(struct traced_process *p)
{
	FOR_EACH_TASK(task, p)
		if (task->vfork.child_untraced &&
		    (task->state == TASK_READY || task->state == TASK_SUSPENDED))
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
	if (process_stops_threads_only(p) && process_report_next(p))
		return true;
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

	loader_update_hook(p);
	if (start_step(p))
		return true;
	resume_ready_tasks(p);
	return p->stop_wanted;
}

void process_advance(struct traced_process *p)
{
	if (p->closed)
		process_release_late(p);
	while (p->phase == PHASE_RUNNING && !p->failed && advance_once(p))
		continue;
}
