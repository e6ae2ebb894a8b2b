/* SPDX-License-Identifier: BSD-2-Clause */
/* Deciding what happens next: run on, or stop the whole process and tell the host why. */
#include <sys/wait.h>

#include "control/controller/controller.h"

static bool is_ready(const struct task *task)
{
	return task->state == TASK_HELD && task->awaits == 0;
}

/* The client may have changed its mind since the task stopped. */
bool client_wants(const struct controller *c, const struct task *task)
{
	if (task->guest || c->launching)
		return false;
	switch (task->pending_event) {
	case EVENT_BREAKPOINT:
		return breakpoint_for_client(c, task_place(task).pc) != 0;
	case EVENT_SYSENTRY:
		return (c->stops & PROC_STOP_SYSENTRY) != 0;
	case EVENT_SYSEXIT:
		return (c->stops & PROC_STOP_SYSEXIT) != 0;
	default:
		return task->pending_event != EVENT_NONE;
	}
}

static void clear_event(struct task *task)
{
	if (task->pending_event == EVENT_BREAKPOINT)
		task->on_trap = true;
	task->pending_event = EVENT_NONE;
}

/* Does what can be done while others run. Returns whether some task needs them all stopped. */
static bool settle_tasks(struct controller *c)
{
	bool needs_quiet = sigtrap_needs_all_stopped(c);
	FOR_EACH_TASK(task, c) {
		if (!is_ready(task))
			continue;
		if (!client_wants(c, task))
			clear_event(task);
		if ((task->on_trap && !step_in_place(c, task)) ||
		    task->pending_event != EVENT_NONE || task->leaving)
			needs_quiet = true;
	}
	return needs_quiet;
}

static void report(struct controller *c, const struct task *task, int why, int what, int signal)
{
	struct mailbox *mailbox = c->from.mailbox;
	mailbox->stop = (struct stop){ .status = { why, what },
				       .wait_status = W_STOPCODE(signal),
				       .tid = task->tid,
				       .execs = c->execs,
				       .regs = task_regs_for_client(c, task),
				       .call = task->call,
				       .call_id = task->call_id };
	c->phase = PHASE_STOPPED;
	c->stopped_tid = task->tid;
	c->stop_wanted = false;
	atomic_fetch_add(&mailbox->stops, 1);
	send_message(c->from.sockets.stop_fd, "", 1);
}

static void report_pending_event(struct controller *c, struct task *task)
{
	switch (task->pending_event) {
	case EVENT_BREAKPOINT:
		report(c, task, PR_FAULTED, FLTBPT, SIGTRAP);
		break;
	case EVENT_SIGNAL:
		report(c, task, PR_SIGNALLED, task->signal, task->signal);
		break;
	case EVENT_EXEC:
		report(c, task, PR_SYSEXIT, SYS_execve, SIGTRAP);
		break;
	default:
		report(c, task, task->pending_event == EVENT_SYSENTRY ? PR_SYSENTRY : PR_SYSEXIT,
		       (int)task->call.number, SIGTRAP);
	}
	clear_event(task);
}

/* Reports in the name of the leader, if it can. With no thread left, the end is near. */
void controller_report_request(struct controller *c)
{
	const struct task *chosen = NULL;
	FOR_EACH_TASK(task, c) {
		if (task->awaits != 0)
			return; /* the host's tables are about to change */
		if (!task->guest && task->state != TASK_EXITING &&
		    (chosen == NULL || task->tid == c->pid))
			chosen = task;
	}
	if (chosen != NULL)
		report(c, chosen, PR_REQUESTED, 0, SIGSTOP);
}

static struct task *first_on_trap(struct controller *c)
{
	FOR_EACH_TASK(task, c)
		if (is_ready(task) && task->on_trap)
			return task;
	return NULL;
}

static struct task *first_with_news(struct controller *c)
{
	FOR_EACH_TASK(task, c)
		if (is_ready(task) && task->pending_event != EVENT_NONE)
			return task;
	return NULL;
}

/* Does one thing that needs every task stopped. Returns whether there may be more. */
static bool use_quiet(struct controller *c)
{
	if (sigtrap_needs_all_stopped(c)) {
		sigtrap_run_while_stopped(c);
		return true;
	}

	struct task *task = first_on_trap(c);
	if (task != NULL) {
		step_for_real(c, task);
		return true;
	}

	family_lend_memory(c);
	task = first_with_news(c);
	if (task != NULL)
		report_pending_event(c, task);
	else if (c->stop_wanted)
		controller_report_request(c);
	return false;
}

/* All news is told before any task runs again, so no thread can starve another. */
void controller_advance(struct controller *c)
{
	do {
		if (c->phase != PHASE_RUNNING || c->failed)
			return;
		family_reclaim_memory(c);
		if (!settle_tasks(c) && !c->stop_wanted)
			break;
		if (!tasks_interrupt_all(c))
			return;
	} while (use_quiet(c));

	if (c->phase != PHASE_RUNNING || c->stop_wanted || c->breakpoints.traps_out)
		return;
	loader_update_hook(c);
	FOR_EACH_TASK(task, c)
		if (is_ready(task))
			task_resume(c, task);
}
