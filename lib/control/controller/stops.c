/* SPDX-License-Identifier: BSD-2-Clause */
/* Deciding what happens next: run on, or stop the whole process and tell the host why. */
#include "control/controller/controller.h"

bool client_wants(const struct traced_process *p, const struct task *task)
{
	if (!task_is_thread(task) || p->origin == ORIGIN_LAUNCHING)
		return false;
	switch (task->pending_event) {
	case EVENT_BREAKPOINT:
		return breakpoint_for_client(p, task_place(task).pc) != 0;
	case EVENT_SYSENTRY:
		return (p->stops & PROC_STOP_SYSENTRY) != 0;
	case EVENT_SYSEXIT:
		return (p->stops & PROC_STOP_SYSEXIT) != 0;
	default:
		return task->pending_event != EVENT_NONE;
	}
}

static void clear_event(struct task *task)
{
	if (task->pending_event == EVENT_BREAKPOINT)
		task->step.state = STEP_OVER_NEEDED;
	task->pending_event = EVENT_NONE;
}

/* Does what a held task needs as far as others may run meanwhile, and returns its next state. */
static enum task_state prepare_task(struct traced_process *p, struct task *task)
{
	if (!client_wants(p, task))
		clear_event(task);
	if (task->step.state != STEP_OVER_NONE && !step_in_place(p, task))
		return TASK_TO_STEP;
	if (task->role == ROLE_VFORK_LEAVING)
		return TASK_TO_DETACH;
	return task->pending_event != EVENT_NONE ? TASK_TO_REPORT : TASK_READY;
}

/* Moves tasks from the front of a state's list to the states that they need, until one stays. */
static void sort_from(struct traced_process *p, enum task_state state)
{
	FOR_EACH_TASK_IN(task, p, state) {
		enum task_state next = prepare_task(p, task);
		if (next == state)
			return;
		task_set_state(task, next);
	}
}

/* A breakpoint may have gone since a task was sorted, so the next in each line is checked again. */
static void sort_tasks(struct traced_process *p)
{
	sort_from(p, TASK_STOPPED);
	sort_from(p, TASK_TO_REPORT);
	sort_from(p, TASK_TO_STEP);
}

void process_recheck_events(struct traced_process *p)
{
	FOR_EACH_TASK_IN(task, p, TASK_TO_REPORT)
		task_hold(task);
}

static bool needs_all_stopped(struct traced_process *p)
{
	const size_t *counts = p->tasks.counts;
	return p->stop_wanted || counts[TASK_TO_STEP] > 0 || counts[TASK_TO_DETACH] > 0 ||
	       counts[TASK_TO_REPORT] > 0 || sigtrap_needs_all_stopped(p);
}

static void describe_event(const struct task *task, enum event_kind kind, struct event *event)
{
	*event = (struct event){ .kind = kind,
				 .pid = task->process->pid,
				 .tid = task->tid,
				 .execs = task->process->execs,
				 .regs = task_regs_for_client(task) };
	if (kind == EVENT_BREAKPOINT) {
		event->addr = regs_get(&event->regs, REG_PC);
	} else if (kind == EVENT_SIGNAL) {
		PTRACE(GETSIGINFO, task->tid, 0, &event->signal);
		event->signal.si_signo = task->signal; /* even if the task has just been killed */
	} else if (event_has_syscall(event)) {
		event->syscall = task->call.syscall;
		event->syscall_id = task->call.id;
	}
}

static void report(struct traced_process *p, const struct task *task, enum event_kind kind)
{
	describe_event(task, kind, &p->mailbox->event);
	p->phase = PHASE_STOPPED;
	p->stopped_tid = task->tid;
	p->stop_wanted = false;
	atomic_fetch_add(&p->mailbox->event_count, 1);
	send_message(p->sockets.stop_fd, "", 1);
}

static void report_pending_event(struct traced_process *p, struct task *task)
{
	report(p, task, task->pending_event);
	task->call.entry_reported |= task->pending_event == EVENT_SYSENTRY;
	clear_event(task);
	task_hold(task);
}

/* The event names the leader, if that has not exited. */
void process_report_request(struct traced_process *p)
{
	const struct task *task = task_find(p, p->pid);
	if (task == NULL || task->state == TASK_EXITING)
		task = tasks_first_live_thread(p);
	if (task != NULL && p->tasks.counts[TASK_AWAITING_HOST] == 0)
		report(p, task, EVENT_REQUESTED);
}

/* Does one thing that needs every task stopped. Returns whether there may be more. */
static bool act_while_stopped(struct traced_process *p)
{
	if (sigtrap_needs_all_stopped(p)) {
		sigtrap_run_while_stopped(p);
		return true;
	}

	struct task *task = tasks_first(p, TASK_TO_STEP);
	if (task != NULL) {
		step_for_real(p, task);
		return true;
	}

	family_release_vfork_children(p);
	task = tasks_first(p, TASK_TO_REPORT);
	if (task != NULL)
		report_pending_event(p, task);
	else if (p->stop_wanted)
		process_report_request(p);
	return false;
}

/* Every pending event is reported before any task runs again, so no thread can starve another. */
void process_advance(struct traced_process *p)
{
	do {
		if (p->phase != PHASE_RUNNING || p->controller->failed)
			return;
		family_restore_traps(p);
		sort_tasks(p);
		if (!needs_all_stopped(p))
			break;
		if (!tasks_interrupt_all(p))
			return;
	} while (act_while_stopped(p));

	if (p->phase != PHASE_RUNNING || p->stop_wanted || p->breakpoints.traps_out)
		return;
	loader_update_hook(p);
	FOR_EACH_TASK_IN(task, p, TASK_READY)
		task_resume(task);
}
