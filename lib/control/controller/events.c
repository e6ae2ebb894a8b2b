/* SPDX-License-Identifier: BSD-2-Clause */
/* Taking wait statuses, and finding out what each stop of a task means. */
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>

#include "control/controller/controller.h"

/* With more tasks than this yet to stop, it pays to let their statuses pile up. */
#define MANY_STOPPING 32
#define NAP_NS	      50000
#define MAX_NAPS      3 /* in a row */

/* With more tasks than this, a wait4(-1) costs as much as a hit. See events_on_sigchld(). */
#define MANY_TASKS   64
#define RECENT_TASKS 8
#define SWEEP_MS     2

static void on_signal(struct traced_process *p, struct task *task, int signal)
{
	if (signal == SIGTRAP && trap_on_signal(p, task)) {
		task->stop = STOP_OUR_TRAP;
		return;
	}
	task_fetch_mask(task);
	if (signal == SIGTRAP)
		sigtrap_on_delivery(p, task);

	/* Even an ignored signal wakes a traced thread, and so can break its wait. */
	wait_on_unwatched_stop(task);
	task->signal = signal;
	if (task->call.state == CALL_RESTARTING) {
		recorder_on_broken_restart(task);
		task->call.state = CALL_NONE;
		task->step.interrupted_at = (struct place){ 0 };
	}
	task->pending_event = signals_on_arrival(task) ? EVENT_NONE : EVENT_SIGNAL;
}

static bool is_trap(const siginfo_t *info)
{
	return info->si_signo == SIGTRAP;
}

static bool trap_is_queued(const struct task *task)
{
	uint64_t mask = 0;
	PTRACE(GETSIGMASK, task->tid, sizeof(mask), &mask);
	return (mask & SIGNAL_BIT(SIGTRAP)) == 0 && task_has_queued(task, is_trap);
}

/* An interrupt, a job-control stop or its end, or the first stop of a new task. */
static void on_event_stop(const struct traced_process *p, struct task *task)
{
	wait_on_unwatched_stop(task);
	task->call.interrupted = false;

	/*
	 * This stop comes before the SIGTRAP of a breakpoint, a watchpoint or a step that the task
	 * has just met. Once resumed, it stops for that signal at once.
	 */
	bool may_trap = task_is_stepping(task) || p->vm->breakpoints.used > 0 ||
			debug_regs_watching(&task->debug_regs) != 0;
	if (may_trap && !syscall_is_under_way(&task->regs) && trap_is_queued(task)) {
		task_run(task, PTRACE_CONT);
		task_set_state(task, TASK_STOPPING);
		return;
	}
	task_fetch_mask(task);
}

static void on_stop(struct traced_process *p, struct task *task, int event, int signal)
{
	task->stop = event == PTRACE_EVENT_STOP ? STOP_EVENT : STOP_OTHER;
	if (task->stop == STOP_EVENT)
		task->job_stopped = signal != SIGTRAP;
	struct __ptrace_syscall_info call = { .op = PTRACE_SYSCALL_INFO_NONE };
	int error = signal == SYSCALL_STOP ? regs_fetch_at_call(task->tid, &task->regs, &call)
					   : regs_fetch(task->tid, &task->regs);
	if (error != 0) {
		task_set_state(task, TASK_RUNNING); /* it has been killed */
		return;
	}
	real_step_fix_regs(task);
	task_hold(task);
	bool is_hold = event == 0 && recorder_is_hold_signal(task, signal);
	if (is_hold && task->hold == EVENT_NONE)
		task->hold = EVENT_HOLD;
	if (task->injection != INJECT_NONE && event != PTRACE_EVENT_EXIT) {
		inject_on_stop(task, event == 0 && !is_hold ? signal : 0);
		return;
	}

	switch (event) {
	case PTRACE_EVENT_STOP:
		/* Until a SIGCONT, every such stop of every thread names the signal. */
		if (task->job_stopped && signal == task->delivered)
			task->pending_event = EVENT_JOB_STOP;
		on_event_stop(p, task);
		break;
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
		task->stop = STOP_IN_CALL;
		family_on_clone(p, task, event == PTRACE_EVENT_VFORK);
		break;
	case PTRACE_EVENT_VFORK_DONE:
		task->stop = STOP_IN_CALL;
		task->pending_event = task->vfork.is_event ? EVENT_VFORK_DONE : EVENT_NONE;
		task->vfork.child = 0;
		task->vfork.is_event = false;
		task->vfork.child_untraced = false;
		break;
	case PTRACE_EVENT_EXIT:
		task->stop = STOP_EXIT;
		family_on_exiting(task);
		break;
	default:
		if (signal == SYSCALL_STOP)
			call_on_stop(p, task, &call);
		else if (!is_hold)
			on_signal(p, task, signal);
	}
	if (task_is_stepping(task) && task_is_held(task))
		real_step_on_status(task);
}

/*
 * Returns the process that a task we have not met must belong to, or NULL. With a choice, a new
 * task stays in its first stop until its parent's event names it.
 */
static struct traced_process *only_process(const struct controller *c)
{
	struct traced_process *p = TAILQ_FIRST(&c->processes);
	bool is_alone = p != NULL && TAILQ_NEXT(p, in_controller) == NULL && !p->is_child &&
			!p->closed && (p->stops & PROC_STOP_CHILDREN) == 0;
	return is_alone ? p : NULL;
}

/* The thread that execs takes the id of the leader, which may have exited before the attach. */
static const struct task *exec_caller(const struct controller *c, pid_t tid)
{
	unsigned long former = 0;
	PTRACE(GETEVENTMSG, tid, 0, &former);
	return task_table_find(&c->task_table, (pid_t)former);
}

static void on_status(struct controller *c, pid_t tid, int status)
{
	int event = status >> 16;
	struct task *task = task_table_find(&c->task_table, tid);
	const struct task *known =
		task == NULL && event == PTRACE_EVENT_EXEC ? exec_caller(c, tid) : task;
	struct traced_process *p = known != NULL ? known->process : only_process(c);
	if (p == NULL) {
		if (event == PTRACE_EVENT_EXIT)
			PTRACE(CONT, tid, 0, 0);
	} else if (!WIFSTOPPED(status)) {
		family_on_exit(p, tid, status);
	} else if (event == PTRACE_EVENT_EXEC) {
		family_on_exec(p, tid);
	} else if (task != NULL || (task = family_on_new_task(p, tid, NULL)) != NULL) {
		on_stop(p, task, event, WSTOPSIG(status));
	}
}

/*
 * If on_status() has passed its status over, the stop's siginfo still has the same code. If we have
 * detached from it already, the wait fails at once.
 */
void events_take_first(struct traced_process *p, pid_t tid, struct task *parent)
{
	if (task_table_find(&p->controller->task_table, tid) != NULL)
		return;
	siginfo_t info = { .si_code = 0 };
	bool is_stopped = PTRACE(GETSIGINFO, tid, 0, &info) == 0;
	int status = W_STOPCODE(info.si_code);
	if (SYS(wait4, tid, &status, __WALL | (is_stopped ? WNOHANG : 0), NULL) < 0 ||
	    !WIFSTOPPED(status))
		return;
	struct task *task = family_on_new_task(p, tid, parent);
	if (task != NULL)
		on_stop(task->process, task, status >> 16, WSTOPSIG(status));
}

bool events_take(struct controller *c, pid_t tid, int wait_flags)
{
	int status = 0;
	pid_t changed = (pid_t)SYS(wait4, tid, &status, wait_flags | __WALL, NULL);
	if (changed <= 0)
		return false;
	c->last_taken = WIFSTOPPED(status) ? changed : 0;
	on_status(c, changed, status);
	return true;
}

/*
 * Takes the statuses of interrupted tasks by their ids. wait4(-1) walks the kernel's list of all
 * our tracees at each call, so stopping N threads with it would take time in proportion to N * N.
 * Returning to the main loop for each late task would too, as that ends with a wait4(-1).
 */
static void take_stopping(struct traced_process *p)
{
	unsigned naps = 0;
	for (struct task *task; p != NULL && (task = tasks_first(p, TASK_STOPPING)) != NULL;) {
		if (events_take(p->controller, task->tid, WNOHANG)) {
			naps = 0;
			continue;
		}
		if (p->tasks.counts[TASK_STOPPING] <= MANY_STOPPING || naps++ == MAX_NAPS)
			return;
		task_set_state(task, TASK_STOPPING); /* to the end of the list */
		SYS(nanosleep, &(struct timespec){ .tv_nsec = NAP_NS }, NULL);
	}
}

void events_drain(struct controller *c)
{
	c->sweep_due_ms = 0;
	do
		take_stopping(c->stopping);
	while (events_take(c, -1, WNOHANG));
}

/* Returns the task that the pending SIGCHLD names, or 0. */
static pid_t take_sigchld(struct controller *c)
{
	struct signalfd_siginfo info = { 0 };
	SYS(read, c->signal_fd, &info, sizeof(info));
	return (pid_t)info.ssi_pid;
}

static void take_recent(struct traced_process *p, enum task_state state)
{
	pid_t tids[RECENT_TASKS];
	size_t count = 0;
	for (const struct task *task = TAILQ_LAST(&p->tasks.in_state[state], task_list);
	     task != NULL && count < RECENT_TASKS; task = TAILQ_PREV(task, task_list, in_state))
		tids[count++] = task->tid;
	for (size_t i = 0; i < count; i++)
		events_take(p->controller, tids[i], WNOHANG);
}

/*
 * Where only threads stop, a hit must not cost a walk over all the idle ones. A SIGCHLD names one
 * task, but stands for any others that stopped while it was pending. Those are likely among the
 * last that were resumed, and the rest are found by a sweep soon afterwards.
 */
void events_on_sigchld(struct controller *c)
{
	const struct task *task = task_table_find(&c->task_table, take_sigchld(c));
	struct traced_process *p = task != NULL ? task->process : NULL;
	if (p == NULL || !process_stops_threads_only(p) || p->tasks.threads <= MANY_TASKS ||
	    p->tasks.counts[TASK_STOPPING] > 0) {
		events_drain(c);
		return;
	}
	events_take(c, task->tid, WNOHANG);
	take_recent(p, TASK_RUNNING);
	if (process_traces_calls(p))
		take_recent(p, TASK_PARKED);
	if (c->sweep_due_ms == 0)
		c->sweep_due_ms = clock_ms() + SWEEP_MS;
}

void events_await_end(struct traced_process *p)
{
	while (p->phase != PHASE_IDLE && events_take(p->controller, -1, 0))
		continue;
}
