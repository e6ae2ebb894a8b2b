/* SPDX-License-Identifier: BSD-2-Clause */
/* Which of a thread's events the client wants to see, and telling the host of one. */
#include "control/controller/controller.h"

static bool has_chosen(const struct traced_process *p, unsigned stop)
{
	return (p->stops & stop) != 0;
}

static bool wants_pending_event(const struct traced_process *p, const struct task *task)
{
	switch (task->pending_event) {
	case EVENT_BREAKPOINT:
		return breakpoint_for_client(p, task_place(task).pc) != 0;
	case EVENT_SYSENTRY:
		return has_chosen(p, PROC_STOP_SYSENTRY) &&
		       syscall_set_has(&p->chosen_calls, task->call.id);
	case EVENT_SYSEXIT:
		return has_chosen(p, PROC_STOP_SYSEXIT) &&
		       syscall_set_has(&p->chosen_calls, task->call.id);
	case EVENT_JOB_STOP:
		return has_chosen(p, PROC_STOP_JOB_CONTROL);
	case EVENT_THREAD_START:
	case EVENT_THREAD_EXIT:
		return has_chosen(p, PROC_STOP_THREADS);
	case EVENT_FORK:
	case EVENT_VFORK:
		return has_chosen(p, PROC_STOP_CHILDREN);
	case EVENT_VFORK_DONE:
		return has_chosen(p, PROC_STOP_CHILDREN) && !process_records(p, RECORD_ON);
	default:
		return task->pending_event != EVENT_NONE;
	}
}

/* One stop can be several events, which are reported in the order in which they happened. */
enum event_kind task_next_event(const struct task *task)
{
	const struct traced_process *p = task->process;
	if (!task_is_thread(task) || p->origin == ORIGIN_LAUNCHING)
		return EVENT_NONE;
	if (task->hold != EVENT_NONE)
		return task->hold;
	if (watchpoints_first_hit(task) != NULL)
		return EVENT_WATCHPOINT;
	if (task->at_loader_hook && has_chosen(p, PROC_STOP_LOADER))
		return EVENT_LOADER;
	if (wants_pending_event(p, task))
		return task->pending_event;
	return task->client_step.finished ? EVENT_STEP : EVENT_NONE;
}

void task_drop_pending_event(struct task *task)
{
	if (task->pending_event == EVENT_BREAKPOINT)
		task->step.state = STEP_OVER_NEEDED;
	task->pending_event = EVENT_NONE;
}

void task_drop_events(struct task *task)
{
	watchpoints_forget_hits(task, NULL);
	task->at_loader_hook = false;
	task_drop_pending_event(task);
}

/* Any event of a thread ends the step that the client has asked of it. */
static void mark_reported(struct task *task, enum event_kind kind)
{
	task->client_step = (struct client_step){ 0 };
	task->call.entry_reported |= kind == EVENT_SYSENTRY;
	if (kind == EVENT_SIGNAL)
		signals_on_report(task);
	if (kind == EVENT_WATCHPOINT)
		watchpoints_forget_hits(task, watchpoints_first_hit(task));
	else if (kind == EVENT_LOADER)
		task->at_loader_hook = false;
	else if (kind == task->hold)
		task->hold = EVENT_NONE;
	else
		task_drop_pending_event(task);
}

static void describe(const struct task *task, enum event_kind kind, struct event *event)
{
	*event = (struct event){ .kind = kind,
				 .pid = task->process->pid,
				 .tid = task->tid,
				 .execs = task->process->execs,
				 .regs = task_regs_for_client(task) };
	if (kind == EVENT_BREAKPOINT || kind == EVENT_LOADER) {
		event->addr = regs_get(&event->regs, REG_PC);
	} else if (kind == EVENT_WATCHPOINT) {
		event->addr = watchpoints_first_hit(task)->addr;
	} else if (kind == EVENT_SIGNAL) {
		PTRACE(GETSIGINFO, task->tid, 0, &event->signal);
		event->signal.si_signo = task->signal; /* even if the task has just been killed */
	} else if (kind == EVENT_JOB_STOP) {
		event->signal.si_signo = task->delivered;
	} else if (kind == EVENT_THREAD_EXIT) {
		unsigned long status = 0;
		PTRACE(GETEVENTMSG, task->tid, 0, &status);
		event->status = (int)status;
	} else if (kind == EVENT_FORK || kind == EVENT_VFORK) {
		event->child = task->fork.pid;
		event->fork_time = task->fork.time;
	} else if (event_has_syscall(event)) {
		event->syscall = task->call.syscall;
		event->syscall_id = task->call.id;
	}
}

/* The mailbox holds one event. If the host has yet to take the last, it will say when it has. */
static bool mailbox_is_free(struct mailbox *mailbox)
{
	if (mailbox->events_taken == mailbox->event_count)
		return true;
	mailbox->event_waits = true;
	return mailbox->events_taken == mailbox->event_count;
}

/* An exiting thread is still listed in /proc for a moment, and would seem to run. */
static bool may_stop_all(struct traced_process *p)
{
	FOR_EACH_TASK_IN(task, p, TASK_EXITING)
		if (task->is_leaving && p->mailbox->event_count > 0)
			return false;
	return mailbox_is_free(p->mailbox);
}

static void report(struct task *task, enum event_kind kind, bool stops_all)
{
	struct traced_process *p = task->process;
	describe(task, kind, &p->mailbox->event);
	p->mailbox->event.stops_all = stops_all;
	uint64_t number = ++p->mailbox->event_count;
	if (stops_all) {
		p->suspended_before_by = p->suspension.by;
		p->suspension.by = number;
		p->phase = PHASE_STOPPED;
		p->stop_wanted = false;
	} else {
		task->suspension.by = number;
	}
	send_message(p->sockets.stop_fd, "", 1);
}

bool process_report_next(struct traced_process *p)
{
	struct task *task = tasks_first(p, TASK_TO_REPORT);
	bool stops_all = !process_stops_threads_only(p);
	if (task == NULL || !(stops_all ? may_stop_all(p) : mailbox_is_free(p->mailbox)))
		return false;
	enum event_kind kind = task_next_event(task);
	report(task, kind, stops_all);
	mark_reported(task, kind);
	task_hold(task);
	return true;
}

/* The event names the leader, if that has not exited. */
void process_report_request(struct traced_process *p)
{
	struct task *task = task_find(p, p->pid);
	if (task == NULL || task->state == TASK_EXITING)
		task = tasks_first_live_thread(p);
	if (task != NULL && p->tasks.counts[TASK_AWAITING_HOST] == 0 && may_stop_all(p))
		report(task, EVENT_REQUESTED, true);
}
