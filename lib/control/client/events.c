/* SPDX-License-Identifier: BSD-2-Clause */
/* Taking the controller's events, waiting for them, and describing them to the client. */
#include <assert.h>
#include <poll.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "control/client/control_private.h"

/* Describes an event in FreeBSD's terms, which have no kind for an exec or for a debugger's own. */
static lwpstatus_t status_of(const struct event *event)
{
	switch (event->kind) {
	case EVENT_BREAKPOINT:
		return (lwpstatus_t){ PR_FAULTED, FLTBPT };
	case EVENT_STEP:
		return (lwpstatus_t){ PR_FAULTED, PROC_FAULT_STEP };
	case EVENT_WATCHPOINT:
		return (lwpstatus_t){ PR_FAULTED, PROC_FAULT_WATCH };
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
	struct mailbox *mailbox = control->channel.mailbox;
	if (mailbox->event_count == control->events_seen)
		return;

	control_flush_step_locked(control);
	control->event = mailbox->event;
	control->event_is_due = true;
	control->status = status_of(&control->event);
	control->wait_status = W_STOPCODE(stop_signal_of(&control->event));
	control->state = PS_STOP;
	control->step_over =
		control->event.kind == EVENT_BREAKPOINT ? STEP_OVER_TRAPPED : STEP_OVER_NONE;

	mailbox->events_taken = ++control->events_seen;
	if (atomic_exchange(&mailbox->event_waits, false))
		control_request(control, (struct request){ .kind = REQUEST_NEXT });
}

void control_dismiss_event(struct control *control)
{
	if (control->event_is_due)
		channel_clear_stop_fd(&control->channel);
	control->event_is_due = false;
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

/*
 * Sleeps without the lock, and returns 0 if the time ran out. Unlike a read, poll() fails with
 * EINTR even under SA_RESTART.
 */
static int await_stop_fd(struct control *control, int timeout_ms)
{
	struct pollfd stop_fd = { control->channel.sockets.stop_fd, POLLIN, 0 };
	int ready;
	control->waiters++;
	pthread_mutex_unlock(&control->lock);
	pthread_cleanup_push(abandon_wait, control);
	ready = poll(&stop_fd, 1, timeout_ms);
	ready = ready < 0 ? fail_errno("the wait was cut short") : ready;
	pthread_cleanup_pop(0);
	stop_waiting(control);

	if ((stop_fd.revents & (POLLHUP | POLLNVAL)) != 0 && control->state != PS_UNDEAD)
		control->state = PS_LOST;
	return ready;
}

static int wait_locked(struct control *control)
{
	if (control_update_state(control) == PS_STOP)
		control_request(control, (struct request){ .kind = REQUEST_CONFIRM,
							   .tid = control->event.tid });

	while (control_update_state(control) == PS_RUN) {
		take_event(control);
		int error = control->state == PS_RUN ? await_stop_fd(control, -1) : 0;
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

/* Only a signal that the kernel has raised for an instruction has an address. */
static uint64_t fault_addr(const siginfo_t *info)
{
	bool is_fault = info->si_signo == SIGSEGV || info->si_signo == SIGBUS ||
			info->si_signo == SIGILL || info->si_signo == SIGFPE;
	return is_fault && info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
}

static void describe(const struct control *control, struct proc_event *to)
{
	static const enum proc_event_kind kinds[] = {
		[EVENT_REQUESTED] = PROC_EVENT_STOP,
		[EVENT_BREAKPOINT] = PROC_EVENT_BREAKPOINT,
		[EVENT_STEP] = PROC_EVENT_STEP,
		[EVENT_WATCHPOINT] = PROC_EVENT_WATCHPOINT,
		[EVENT_SIGNAL] = PROC_EVENT_SIGNAL,
		[EVENT_JOB_STOP] = PROC_EVENT_JOB_STOP,
		[EVENT_SYSENTRY] = PROC_EVENT_SYSENTRY,
		[EVENT_SYSEXIT] = PROC_EVENT_SYSEXIT,
		[EVENT_THREAD_START] = PROC_EVENT_THREAD_START,
		[EVENT_THREAD_EXIT] = PROC_EVENT_THREAD_EXIT,
		[EVENT_FORK] = PROC_EVENT_FORK,
		[EVENT_VFORK] = PROC_EVENT_VFORK,
		[EVENT_VFORK_DONE] = PROC_EVENT_VFORK_DONE,
		[EVENT_EXEC] = PROC_EVENT_EXEC,
		[EVENT_LOADER] = PROC_EVENT_LOADER,
		[EVENT_HOLD] = PROC_EVENT_STOP,
		[EVENT_OLD_PROGRAM] = PROC_EVENT_STOP,
	};
	const struct event *event = &control->event;
	bool is_first = control->events_seen == 1; /* which for a command is its exec */
	*to = (struct proc_event){
		.kind = is_first ? PROC_EVENT_STOP : kinds[event->kind],
		.pid = event->pid,
		.tid = event->tid,
		.status = event->status,
		.pc = regs_get(&event->regs, REG_PC),
		.addr = event->kind == EVENT_SIGNAL ? fault_addr(&event->signal) : event->addr,
		.signal = event->signal.si_signo,
		.signal_code = event->signal.si_code,
		.syscall = event->syscall,
		.syscall_abi = event_has_syscall(event) ? event->syscall_id.abi : PROC_ABI_UNKNOWN,
		.syscall_name = event->syscall_id.name,
		.child_pid = event->child,
		.loader_state = event->kind == EVENT_LOADER ? control->watcher.state : RD_NOSTATE,
	};
	static_assert(sizeof(to->siginfo) == sizeof(event->signal), "a siginfo_t must fit");
	memcpy(to->siginfo, &event->signal, sizeof(to->siginfo));
}

/* Returns 1 with an event, 0 if none is due, or an error. */
static int give_event(struct control *control, struct proc_event *event)
{
	if (control_update_state(control) == PS_UNDEAD) {
		control->stop_is_latest = false;
		*event = (struct proc_event){ .kind = PROC_EVENT_EXIT,
					      .pid = control->event.pid,
					      .status = control->wait_status,
					      .syscall_abi = PROC_ABI_UNKNOWN };
		return 1;
	}
	if (control->state == PS_LOST)
		return control_need_alive(control);
	if (!control->event_is_due)
		take_event(control);
	if (!control->event_is_due)
		return 0;

	control_dismiss_event(control);
	control->stop_is_latest = true;
	describe(control, event);
	return 1;
}

/* Another thread may take the event that woke us. */
static int wait_event_locked(struct control *control, int timeout_ms, struct proc_event *event)
{
	uint64_t start = timeout_ms > 0 ? clock_now() : 0;
	for (int left = timeout_ms;;) {
		int result = give_event(control, event);
		if (result != 0 || left == 0)
			return result;
		result = await_stop_fd(control, left);
		if (result <= 0)
			return result;
		if (timeout_ms > 0)
			left = timeout_ms -
			       (int)MIN((clock_now() - start) / NS_PER_MS, (uint64_t)timeout_ms);
	}
}

/* Reading the child's objects may take long. As for a wait, a release waits for that to end. */
static int take_child(struct control *control, pid_t pid, struct control_child *child)
{
	struct control *claimed = NULL;
	int error = control_claim_child(control, &claimed);
	if (error != 0)
		return error;
	control->waiters++;
	pthread_mutex_unlock(&control->lock);
	error = control_adopt(claimed, pid, control->space, &child->space);
	stop_waiting(control);
	child->control = error == 0 ? claimed : NULL;
	return error;
}

int control_wait_event(struct control *control, int timeout_ms, struct proc_event *event,
		       struct control_child *child)
{
	pthread_mutex_lock(&control->lock);
	int result = wait_event_locked(control, timeout_ms, event);
	if (result > 0 && event->child_pid != 0)
		event->child_error = -take_child(control, event->child_pid, child);
	pthread_mutex_unlock(&control->lock);
	return result;
}
