/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of a control: resuming, and what is known of a stop. */
#include <string.h>

#include "control/client/control_private.h"

int control_update_state(struct control *control)
{
	if (control->state == PS_UNDEAD)
		return PS_UNDEAD;

	if (atomic_load(&control->channel.mailbox->ended)) {
		control->state = PS_UNDEAD;
		control->wait_status = control->channel.mailbox->end_status;
		if (control->child_pidfd >= 0)
			launch_reap(control->child_pidfd);
	} else if (control->watcher.controller_gone) {
		control->state = PS_LOST;
	}
	return control->state;
}

int control_need_alive(struct control *control)
{
	switch (control_update_state(control)) {
	case PS_UNDEAD:
		return fail(ESRCH, "the target has ended");
	case PS_LOST:
		return fail(ESRCH, "control of the target is lost: the controller process is gone");
	default:
		return 0;
	}
}

int control_need_stop(struct control *control)
{
	int error = control_need_alive(control);
	if (error == 0 && control->state != PS_STOP)
		return fail(EBUSY, "the target is not stopped; wait for a stop first");
	return error;
}

int control_request(struct control *control, struct request request)
{
	request.execs = control->event.execs;
	request.events_seen = control->events_seen;
	int result = request_has_answer(request.kind) ? channel_call(&control->channel, &request)
						      : channel_send(&control->channel, &request);
	if (result == -EPIPE) {
		control->state = PS_LOST;
		return control_need_alive(control);
	}
	if (result == -ESRCH)
		return fail(ESRCH, "the target is ending");
	return result == -ENOMEM ? fail_memory() : result;
}

int control_request_thread(struct control *control, struct request request)
{
	int result = control_request(control, request);
	if (result == -ESRCH && request.tid != control->event.tid &&
	    control_need_alive(control) == 0)
		return fail(ESRCH, "the target has no thread %d", request.tid);
	if (result != -EINPROGRESS)
		return result;
	return control->state == PS_STOP ? fail(EBUSY, "thread %d is not stopped", request.tid)
					 : control_need_stop(control);
}

int control_state(struct control *control)
{
	SCOPED_LOCK(&control->lock);
	return control_update_state(control);
}

/* Nothing can be wrong with a resume of the last event's thread, so that needs no answer. */
static int resume_locked(struct control *control, pid_t tid, unsigned flags)
{
	pid_t last = control->event.tid;
	tid = tid != 0 ? tid : last;
	bool is_routine = control->state == PS_STOP && tid == last;
	int error = is_routine ? 0 : control_flush_step_locked(control);
	if (error < 0)
		return error;

	struct request request = { .kind = is_routine ? REQUEST_CONTINUE : REQUEST_RESUME,
				   .tid = flags != 0 || tid != last ? tid : 0,
				   .value = flags,
				   .step = control->step_over == STEP_OVER_DEFERRED ? last : 0 };
	error = control_request_thread(control, request);
	if (error < 0)
		return error;
	if ((flags & PROC_RESUME_ALONE) != 0 && tid != last && !control->event.stops_all)
		return 0;

	control_dismiss_event(control);
	control->state = PS_RUN;
	control->stop_is_latest = false;
	control->step_over = STEP_OVER_NONE;
	return 0;
}

int control_continue(struct control *control)
{
	SCOPED_LOCK(&control->lock);
	int error = control_need_stop(control);
	return error < 0 ? error : resume_locked(control, 0, 0);
}

int control_resume(struct control *control, pid_t tid, unsigned flags)
{
	SCOPED_LOCK(&control->lock);
	int error = control_need_alive(control);
	return error < 0 ? error : resume_locked(control, tid, flags);
}

static int choose_for_thread(struct control *control, struct request request)
{
	int error = control_need_alive(control);
	request.tid = request.tid != 0 ? request.tid : control->event.tid;
	return error < 0 ? error : control_request_thread(control, request);
}

int control_set_signal(struct control *control, pid_t tid, int signal)
{
	SCOPED_LOCK(&control->lock);
	return choose_for_thread(control, (struct request){ .kind = REQUEST_SET_SIGNAL,
							    .tid = tid,
							    .value = (uint32_t)signal });
}

int control_set_siginfo(struct control *control, pid_t tid, const void *siginfo)
{
	SCOPED_LOCK(&control->lock);
	memcpy(&control->channel.mailbox->siginfo, siginfo, sizeof(siginfo_t));
	return choose_for_thread(control,
				 (struct request){ .kind = REQUEST_SET_SIGINFO, .tid = tid });
}

int control_request_live_locked(struct control *control, struct request request)
{
	int error = control_need_alive(control);
	if (error == 0)
		error = control_flush_step_locked(control);
	return error < 0 ? error : control_request(control, request);
}

int control_request_live(struct control *control, struct request request)
{
	SCOPED_LOCK(&control->lock);
	return control_request_live_locked(control, request);
}

int control_stop(struct control *control)
{
	return control_request_live(control, (struct request){ .kind = REQUEST_STOP });
}

int control_set_stops(struct control *control, unsigned stops)
{
	return control_request_live(control,
				    (struct request){ .kind = REQUEST_SET_STOPS, .value = stops });
}

int control_choose_syscalls(struct control *control, const struct syscall_set *set)
{
	SCOPED_LOCK(&control->lock);
	int error = control_flush_step_locked(control);
	control->channel.mailbox->syscalls = *set;
	return error < 0 ? error
			 : control_request_live_locked(
				   control, (struct request){ .kind = REQUEST_CHOOSE_SYSCALLS });
}

int control_event_fd(const struct control *control)
{
	return control->channel.sockets.stop_fd;
}

int control_wait_status(struct control *control)
{
	SCOPED_LOCK(&control->lock);
	control_update_state(control);
	return control->wait_status;
}

/* If another thread has noticed the target's death, the last stop can still be asked about. */
int control_status(struct control *control, const lwpstatus_t **status)
{
	SCOPED_LOCK(&control->lock);
	*status = &control->status;
	return control->stop_is_latest ? 0 : control_need_stop(control);
}

pid_t control_stopped_thread(struct control *control)
{
	SCOPED_LOCK(&control->lock);
	return control->stop_is_latest ? control->event.tid : control_need_stop(control);
}

int control_syscall(struct control *control, struct proc_syscall *call, struct proc_syscall_id *id)
{
	SCOPED_LOCK(&control->lock);
	if (control->state != PS_STOP)
		return control_need_stop(control);
	if (!event_has_syscall(&control->event))
		return fail(EINVAL, "the target did not stop at a system call");
	*call = control->event.syscall;
	*id = control->event.syscall_id;
	return 0;
}

bool control_at_syscall(struct control *control, long number, struct proc_syscall_id *id)
{
	SCOPED_LOCK(&control->lock);
	const struct event *event = &control->event;
	*id = event->syscall_id;
	return control->state == PS_STOP && event_has_syscall(event) && event->kind != EVENT_EXEC &&
	       event->syscall.number == number;
}

int control_loader_event(struct control *control, rd_event_msg_t *event)
{
	SCOPED_LOCK(&control->lock);
	if (control->state != PS_STOP)
		return control_need_stop(control);

	SCOPED_VIEW(view, control->space);
	uint64_t addr = control->event.addr;
	if (addr != 0 && addr == control->watcher.hook_addr)
		*event = (rd_event_msg_t){ control->watcher.event, { control->watcher.state } };
	else if (addr != 0 && addr == view.layout->entry_addr)
		*event = (rd_event_msg_t){ RD_POSTINIT, { RD_CONSISTENT } };
	else
		*event = (rd_event_msg_t){ RD_NONE, { RD_NOSTATE } };
	return 0;
}
