/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of a control: waiting, continuing, and what is known of a stop. */
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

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
	int result = request.kind == REQUEST_CONTINUE ? channel_send(&control->channel, &request)
						      : channel_call(&control->channel, &request);
	if (result == -EPIPE) {
		control->state = PS_LOST;
		return control_need_alive(control);
	}
	if (result == -ESRCH)
		return fail(ESRCH, "the target is ending");
	return result == -ENOMEM ? fail_memory() : result;
}

int control_state(struct control *control)
{
	SCOPED_LOCK(&control->lock);
	return control_update_state(control);
}

/* Describes an event in FreeBSD's terms, which have no kind for an exec. */
static lwpstatus_t status_of(const struct event *event)
{
	switch (event->kind) {
	case EVENT_BREAKPOINT:
		return (lwpstatus_t){ PR_FAULTED, FLTBPT };
	case EVENT_SIGNAL:
		return (lwpstatus_t){ PR_SIGNALLED, event->signal.si_signo };
	case EVENT_SYSENTRY:
		return (lwpstatus_t){ PR_SYSENTRY, (int)event->syscall.number };
	case EVENT_SYSEXIT:
		return (lwpstatus_t){ PR_SYSEXIT, (int)event->syscall.number };
	case EVENT_EXEC:
		return (lwpstatus_t){ PR_SYSEXIT, SYS_execve };
	default:
		return (lwpstatus_t){ PR_REQUESTED, 0 };
	}
}

static int stop_signal_of(const struct event *event)
{
	if (event->kind == EVENT_SIGNAL)
		return event->signal.si_signo;
	return event->kind == EVENT_REQUESTED ? SIGSTOP : SIGTRAP;
}

/* Copies a new event from the mailbox, if there is one. */
static void take_event(struct control *control)
{
	const struct mailbox *mailbox = control->channel.mailbox;
	if (atomic_load(&mailbox->event_count) == control->events_seen)
		return;

	control->events_seen++;
	control->event = mailbox->event;
	control->status = status_of(&control->event);
	control->wait_status = W_STOPCODE(stop_signal_of(&control->event));
	control->state = PS_STOP;
	control->step_over =
		control->event.kind == EVENT_BREAKPOINT ? STEP_OVER_TRAPPED : STEP_OVER_NONE;
}

static void stop_waiting(void *arg)
{
	struct control *control = arg;
	pthread_mutex_lock(&control->lock);
	if (--control->waiters == 0)
		pthread_cond_broadcast(&control->no_waiters);
}

static void abandon_wait(void *arg)
{
	stop_waiting(arg);
	pthread_mutex_unlock(&((struct control *)arg)->lock);
}

/* Sleeps without the lock. Unlike a read, poll() fails with EINTR even under SA_RESTART. */
static int await_stop_fd(struct control *control)
{
	struct pollfd stop_fd = { control->channel.sockets.stop_fd, POLLIN, 0 };
	int error;
	control->waiters++;
	pthread_mutex_unlock(&control->lock);
	pthread_cleanup_push(abandon_wait, control);
	error = poll(&stop_fd, 1, -1) < 0 ? fail_errno("the wait was cut short") : 0;
	pthread_cleanup_pop(0);
	stop_waiting(control);

	if ((stop_fd.revents & (POLLHUP | POLLNVAL)) != 0 && control->state != PS_UNDEAD)
		control->state = PS_LOST;
	return error;
}

static int wait_locked(struct control *control)
{
	if (control_update_state(control) == PS_STOP)
		control_request(control, (struct request){ .kind = REQUEST_CONFIRM });

	while (control_update_state(control) == PS_RUN) {
		take_event(control);
		int error = control->state == PS_RUN ? await_stop_fd(control) : 0;
		if (error < 0)
			return error;
	}
	control->stop_is_latest = control->state == PS_STOP;
	return control->state;
}

int control_wait(struct control *control)
{
	pthread_mutex_lock(&control->lock);
	int result = wait_locked(control);
	pthread_mutex_unlock(&control->lock);
	return result;
}

int control_continue(struct control *control)
{
	SCOPED_LOCK(&control->lock);
	int error = control_need_stop(control);
	if (error < 0)
		return error;

	struct request request = { .kind = REQUEST_CONTINUE,
				   .step = control->step_over == STEP_OVER_DEFERRED };
	error = control_request(control, request);
	if (error < 0)
		return error;
	channel_clear_stop_fd(&control->channel);
	control->state = PS_RUN;
	control->stop_is_latest = false;
	control->step_over = STEP_OVER_NONE;
	return 0;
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
