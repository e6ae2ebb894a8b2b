/* SPDX-License-Identifier: BSD-2-Clause */
/* Taking hold of a process, and letting it go. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "control/controller/controller.h"

/* An exec can swap the task behind an id between two looks, so that both find a dead one. */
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
static long seize(struct controller *c, pid_t tid)
{
	uint64_t child = SIGNAL_BIT(SIGCHLD);
	seizing = c;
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

/* Only the tracer may interrupt a task. A second interrupt merely costs a stop. */
static bool is_ours(pid_t tid)
{
	return PTRACE(INTERRUPT, tid, 0, 0) == 0;
}

/* Gives 1 if the thread has yet to stop, 0 if it has or never will, or a negative errno. */
static int take_thread(struct controller *c, pid_t tid)
{
	struct task *task = task_find(c, tid);
	if (task != NULL && (task->state == TASK_HELD || task->state == TASK_PARKED))
		return 0;
	if (task != NULL && is_dead(tid)) {
		task->state = TASK_EXITING;
		return 0;
	}

	for (int attempt = 1;; attempt++) {
		long error = seize(c, tid);
		if (is_ours(tid))
			break;
		if (is_dead(tid))
			return 0;
		if (attempt == MAX_ATTEMPTS)
			return error < 0 ? (int)error : -EAGAIN;
	}

	task = task_find(c, tid);
	if (task == NULL && (task = task_add(c, tid)) == NULL)
		return -ENOMEM;
	if (task->state != TASK_HELD && task->state != TASK_PARKED) {
		task->state = TASK_RUNNING;
		task->summoned = true;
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
static int take_listed(struct controller *c, int folder)
{
	_Alignas(struct dirent64) char entries[4 * KIB] = "";
	int unsettled = 0;
	for (long size; (size = SYS(getdents64, folder, entries, sizeof(entries))) > 0;) {
		for (long at = 0; at < size;) {
			const char *entry = entries + at;
			at += *(const unsigned short *)(entry +
							offsetof(struct dirent64, d_reclen));
			pid_t tid = parse_id(entry + offsetof(struct dirent64, d_name));
			int result = tid != 0 ? take_thread(c, tid) : 0;
			if (result < 0)
				return result;
			unsettled += result;
		}
	}
	return unsettled;
}

static int take_threads(struct controller *c)
{
	int folder = proc_file_open(c->pid, "task", O_RDONLY | O_DIRECTORY);
	if (folder < 0)
		return folder == -ENOENT ? -ESRCH : folder;
	int unsettled = take_listed(c, folder);
	SYS(close, folder);
	return unsettled;
}

/* Some tasks end without a status: a leader seized as it exits, and one that an exec replaces. */
static void forget_vanished(struct controller *c)
{
	for (size_t i = c->task_count; i-- > 0;) {
		struct task *task = &c->tasks[i];
		if (task->state == TASK_RUNNING && (is_dead(task->tid) || !is_ours(task->tid)))
			task->state = TASK_EXITING;
	}
}

/* Waits until no task runs. Gives up, with false, once `give_up` is readable. */
static bool await_all_stopped(struct controller *c, int give_up)
{
	for (events_drain(c); !tasks_interrupt_all(c); events_drain(c)) {
		struct pollfd fds[] = { { c->signal_fd, POLLIN, 0 }, { give_up, POLLIN, 0 } };
		if (poll_fds(fds, ARRAY_LEN(fds), TICK_MS) == 0)
			forget_vanished(c);
		if (fds[1].revents != 0)
			return false;
		struct signalfd_siginfo info;
		SYS(read, c->signal_fd, &info, sizeof(info));
	}
	return true;
}

static struct task *any_held(struct controller *c)
{
	FOR_EACH_TASK(task, c)
		if (!task->guest && task->state != TASK_EXITING)
			return task;
	return NULL;
}

/* A thread that is not yet stopped may be making another, so the last look must find none. */
static int take_process(struct controller *c)
{
	for (;;) {
		int unsettled = take_threads(c);
		if (unsettled < 0)
			return unsettled;
		if (!await_all_stopped(c, c->from.host_pidfd))
			return -ECANCELED;
		if (unsettled == 0)
			return 0;
	}
}

int controller_attach(struct controller *c, pid_t pid)
{
	c->pid = pid;
	c->attaching = true;
	c->phase = PHASE_RUNNING;
	struct task *task = NULL;
	for (int attempt = 0; task == NULL; attempt++) {
		int error =
			attempt < MAX_ATTEMPTS && c->phase != PHASE_IDLE ? take_process(c) : -ESRCH;
		if (error < 0)
			return error;
		task = any_held(c);
	}
	c->attaching = false;

	if (task->pending_event == EVENT_EXEC)
		task->pending_event = EVENT_NONE; /* the client never knew the old program */
	c->memory_fd = tracee_open(task->tid).fd;
	sigtrap_on_new_program(c, task->tid);
	controller_report_request(c);
	return 0;
}

int controller_launch(struct controller *c, pid_t pid)
{
	int error = (int)PTRACE(SEIZE, pid, 0, TRACE_OPTIONS);
	if (error < 0)
		return error;
	c->pid = pid;
	c->launching = true;
	c->launched = true;
	c->phase = PHASE_RUNNING;
	return task_add(c, pid) != NULL ? 0 : -ENOMEM;
}

/* A parked task is woken only if no other will do, and a parent in vfork() cannot be. */
void controller_hold_a_task(struct controller *c, int give_up)
{
	if (!await_all_stopped(c, give_up) || tracee_of(c).held)
		return;
	struct task *chosen = NULL;
	FOR_EACH_TASK(task, c)
		if (task->state == TASK_PARKED && task->vfork_child == 0 &&
		    (chosen == NULL || chosen->wait.leave_asleep))
			chosen = task;
	if (chosen != NULL)
		task_interrupt(chosen);
	await_all_stopped(c, give_up);
}

static bool try_clean_up(struct controller *c)
{
	return breakpoints_take_out(c) && semaphores_lower_all(c) &&
	       copies_clean(c, tracee_of(c), true);
}

void controller_clean_up(struct controller *c)
{
	if (try_clean_up(c))
		return;
	controller_hold_a_task(c, -1);
	if (!try_clean_up(c))
		report_failure(c, FAILURE_TRAP_LEFT, 0);
}

/*
 * A detach, or an interrupt that came too late for its stop, would break a wait that is just about
 * to begin, with nobody left to mend it. So such calls are seen through first.
 */
static void flush_calls(struct controller *c)
{
	FOR_EACH_TASK(task, c) {
		if (!task->in_call || syscall_changes_tasks(&task->regs))
			continue;
		if (task->state == TASK_HELD) {
			task_interrupt(task);
			task_run(task, PTRACE_SYSCALL);
		} else if (task->state == TASK_PARKED &&
			   (task->disturbed || wait_would_be_late(task))) {
			task_interrupt(task);
		}
	}
	await_all_stopped(c, -1);
}

/* A parked task needs no stop: it has no trap queued, and our exit sets it free. */
int controller_release(struct controller *c, unsigned reason)
{
	int error = 0;
	c->notices.wanted = false;
	if (reason == PRELEASE_KILL && c->phase != PHASE_IDLE) {
		error = (int)SYS(kill, c->pid, SIGKILL);
		if (error == 0)
			events_await_end(c);
	}

	/* With the traps out first, a thread that is slow to stop can do no harm. */
	breakpoints_take_out(c);
	await_all_stopped(c, -1);
	controller_clean_up(c);
	sigtrap_restore_action(c);
	flush_calls(c);

	bool stays_stopped = false;
	FOR_EACH_TASK(task, c) {
		if (task->guest || task->state == TASK_EXITING)
			continue;
		/* With one signal for all, the others would run until its taker stopped them. */
		if (reason == PRELEASE_HANG)
			SYS(tgkill, c->pid, task->tid, SIGSTOP);
		stays_stopped |= reason == PRELEASE_HANG || task->job_stopped;
	}
	while (c->task_count > 0)
		task_detach(c, &c->tasks[c->task_count - 1]);
	return error < 0 ? error : stays_stopped;
}
