/* SPDX-License-Identifier: BSD-2-Clause */
/* Taking control of a process, and stopping all its threads. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "control/controller/controller.h"

/* An exec can change which task has an id between two checks, so that each finds a dead one. */
#define MAX_ATTEMPTS 20

/* For the signal handler. Only the controller's copy is ever written. */
static struct controller *seizing;

static void on_child_signal(int signal)
{
	(void)signal;
	events_drain(seizing);
}

/*
 * PTRACE_SEIZE waits for an exec to finish, and an exec waits for us to reap the threads that it
 * kills. So for the length of this one call, SIGCHLD has a handler that does.
 */
static long seize(struct traced_process *p, pid_t tid)
{
	uint64_t child = SIGNAL_BIT(SIGCHLD);
	seizing = p->controller;
	freestanding_set_handler(SIGCHLD, on_child_signal);
	SYS(rt_sigprocmask, SIG_UNBLOCK, &child, NULL, sizeof(child));
	long error = PTRACE(SEIZE, tid, 0, TRACE_OPTIONS);
	SYS(rt_sigprocmask, SIG_BLOCK, &child, NULL, sizeof(child));
	return error;
}

static bool is_dead(pid_t tid)
{
	char state = proc_state_letter(tid);
	return state == 'Z' || state == 'X';
}

/* Tells whether we trace a task, by interrupting it. A needless interrupt only costs a stop. */
static bool is_ours(pid_t tid)
{
	return PTRACE(INTERRUPT, tid, 0, 0) == 0;
}

/* Gives 1 if the thread has yet to stop, 0 if it has or never will, or a negative errno. */
static int take_thread(struct traced_process *p, pid_t tid)
{
	struct task *task = task_find(p, tid);
	if (task != NULL && task_is_stopped(task))
		return 0;
	if (task != NULL && is_dead(tid)) {
		task_set_state(task, TASK_EXITING);
		return 0;
	}

	for (int attempt = 1;; attempt++) {
		long error = seize(p, tid);
		if (is_ours(tid))
			break;
		if (is_dead(tid))
			return 0;
		if (attempt == MAX_ATTEMPTS)
			return error < 0 ? (int)error : -EAGAIN;
	}

	task = task_find(p, tid);
	if (task == NULL && (task = task_add(p, tid, ROLE_THREAD)) == NULL)
		return -ENOMEM;
	if (!task_is_stopped(task)) {
		task_set_state(task, TASK_STOPPING); /* is_ours() has interrupted it */
		task->call.interrupted = true;
		p->controller->stopping = p;
	}
	return 1;
}

static pid_t parse_id(const char *name)
{
	pid_t id = 0;
	for (; *name >= '0' && *name <= '9'; name++)
		id = 10 * id + (*name - '0');
	return id;
}

/* Gives the number of threads that have yet to stop, or a negative errno. */
static int take_listed(struct traced_process *p, int folder)
{
	_Alignas(struct dirent64) char entries[4 * KIB] = "";
	int unsettled = 0;
	for (long size; (size = SYS(getdents64, folder, entries, sizeof(entries))) > 0;) {
		for (long at = 0; at < size;) {
			const char *entry = entries + at;
			at += *(const unsigned short *)(entry +
							offsetof(struct dirent64, d_reclen));
			pid_t tid = parse_id(entry + offsetof(struct dirent64, d_name));
			int result = tid != 0 ? take_thread(p, tid) : 0;
			if (result < 0)
				return result;
			unsettled += result;
		}
	}
	return unsettled;
}

static int take_threads(struct traced_process *p)
{
	int folder = proc_file_open(p->pid, "task", O_RDONLY | O_DIRECTORY);
	if (folder < 0)
		return folder == -ENOENT ? -ESRCH : folder;
	int unsettled = take_listed(p, folder);
	SYS(close, folder);
	return unsettled;
}

/* Some tasks end without a status: a leader seized as it exits, and one that an exec replaces. */
static void forget_vanished(struct traced_process *p)
{
	FOR_EACH_TASK(task, p) {
		if (task_is_running(task) && (is_dead(task->tid) || !is_ours(task->tid)))
			task_set_state(task, TASK_EXITING);
	}
}

bool process_await_all_stopped(struct traced_process *p, int give_up)
{
	for (events_drain(p->controller); !tasks_interrupt_all(p); events_drain(p->controller)) {
		struct pollfd fds[] = { { p->controller->signal_fd, POLLIN, 0 },
					{ give_up, POLLIN, 0 } };
		if (poll_fds(fds, ARRAY_LEN(fds), TICK_MS) == 0)
			forget_vanished(p);
		if (fds[1].revents != 0)
			return false;
		struct signalfd_siginfo info;
		SYS(read, p->controller->signal_fd, &info, sizeof(info));
	}
	return true;
}

/* A running thread may be starting another, so repeat until a listing finds all stopped. */
static int take_process(struct traced_process *p)
{
	for (;;) {
		int unsettled = take_threads(p);
		if (unsettled < 0)
			return unsettled;
		if (!process_await_all_stopped(p, p->controller->host_pidfd))
			return -ECANCELED;
		if (unsettled == 0)
			return 0;
	}
}

int process_attach(struct traced_process *p, pid_t pid)
{
	p->pid = pid;
	p->origin = ORIGIN_ATTACHING;
	p->phase = PHASE_RUNNING;
	struct task *task = NULL;
	for (int attempt = 0; task == NULL; attempt++) {
		int error =
			attempt < MAX_ATTEMPTS && p->phase != PHASE_IDLE ? take_process(p) : -ESRCH;
		if (error < 0)
			return error;
		task = tasks_first_live_thread(p);
	}
	p->origin = ORIGIN_ATTACHED;

	if (task->pending_event == EVENT_EXEC)
		task->pending_event = EVENT_NONE; /* the client never knew the old program */
	p->memory_fd = tracee_open(task->tid).fd;
	sigtrap_on_new_program(p, task->tid);
	process_report_request(p);
	return 0;
}

int process_launch(struct traced_process *p, pid_t pid)
{
	int error = (int)PTRACE(SEIZE, pid, 0, TRACE_OPTIONS);
	if (error < 0)
		return error;
	p->pid = pid;
	p->origin = ORIGIN_LAUNCHING;
	p->phase = PHASE_RUNNING;
	return task_add(p, pid, ROLE_THREAD) != NULL ? 0 : -ENOMEM;
}

/*
 * If all tasks are parked, one is woken; if possible, not one in a timed wait. A parent in vfork()
 * cannot be woken.
 */
void process_hold_a_task(struct traced_process *p, int give_up)
{
	if (!process_await_all_stopped(p, give_up) || tracee_of(p).held)
		return;
	struct task *chosen = NULL;
	FOR_EACH_TASK_IN(task, p, TASK_PARKED)
		if (task->vfork.child == 0 && (chosen == NULL || chosen->wait.leave_asleep))
			chosen = task;
	if (chosen != NULL)
		task_interrupt(chosen);
	process_await_all_stopped(p, give_up);
}
