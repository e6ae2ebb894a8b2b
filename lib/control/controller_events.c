/* SPDX-License-Identifier: BSD-2-Clause */
/* Taking wait statuses, and finding out what each stop of a task means. */
#include <sys/wait.h>

#include "control/controller.h"

static bool same_place(struct place a, struct place b)
{
	return a.pc == b.pc && a.sp == b.sp;
}

static uint64_t trap_addr(const struct task *task)
{
	return task_place(task).pc - TRAP_ADVANCE;
}

static void on_breakpoint(struct controller *c, struct task *task)
{
	uint64_t addr = trap_addr(task);
	task_move(task, addr);
	if (same_place(task->excused, task_place(task))) {
		task->excused = (struct place){ 0 };
		task->on_trap = true;
		return;
	}
	task->news = NEWS_BREAKPOINT;
	if ((breakpoint_owners(&c->memory, addr) & OWNER_WATCHER) != 0)
		notices_raise(c, task);
}

/* A thread may have run into a trap just before its breakpoint was deleted. */
static bool trap_was_ours(const struct controller *c, uint64_t addr)
{
	const struct breakpoint *breakpoint = breakpoint_find(&c->memory, addr);
	return breakpoint != NULL &&
	       (breakpoint->owners != 0 || !target_has_trap(&c->memory, addr));
}

/* A SIGTRAP that is pending for one thread swallows that of a trap. kill() sends none such. */
static bool swallowed_a_trap(const struct controller *c, const struct task *task,
			     const siginfo_t *info)
{
	return info->si_code < SI_USER && breakpoint_owners(&c->memory, trap_addr(task)) != 0 &&
	       !same_place(task->landed, task_place(task));
}

/* Returns whether the SIGTRAP is of our making alone. */
static bool take_trap(struct controller *c, struct task *task, bool stepped)
{
	siginfo_t info = { .si_code = SI_USER };
	PTRACE(GETSIGINFO, task->tid, 0, &info);
	if (stepped)
		return (info.si_code == TRAP_TRACE || info.si_code == TRAP_BRKPT) &&
		       !regs_self_stepping(&task->regs);

	if (info.si_code == TRAP_SI_CODE && trap_was_ours(c, trap_addr(task))) {
		sigtrap_on_trap(c, task);
		on_breakpoint(c, task);
		return true;
	}

	if (!swallowed_a_trap(c, task, &info))
		return false;

	/* The thread takes the signal and meets the trap again, unless the signal was to wait. */
	if (!sigtrap_on_trap(c, task)) {
		task_move(task, trap_addr(task));
		return false;
	}
	sigtrap_send_again(c, task, &info);
	on_breakpoint(c, task);
	return true;
}

static void on_signal(struct controller *c, struct task *task, int signal)
{
	bool stepped = task->stepping;
	task->stepping = false;
	task->at_trap = signal == SIGTRAP && take_trap(c, task, stepped);
	if (task->at_trap)
		return;
	task_fetch_mask(task);
	if (signal == SIGTRAP)
		sigtrap_on_delivery(c, task);

	/* Even an ignored signal wakes a traced thread. */
	call_mend(task);
	task->signal = signal;
	task->reentering = false;
	task->news = NEWS_SIGNAL;
}

static bool trap_is_queued(const struct task *task)
{
	uint64_t mask = 0;
	PTRACE(GETSIGMASK, task->tid, sizeof(mask), &mask);
	if ((mask & SIGNAL_BIT(SIGTRAP)) != 0)
		return false;

	siginfo_t queued[8];
	struct __ptrace_peeksiginfo_args range = { .nr = ARRAY_LEN(queued) };
	for (long count; (count = PTRACE(PEEKSIGINFO, task->tid, &range, queued)) > 0;) {
		for (long i = 0; i < count; i++)
			/* NOLINTNEXTLINE(clang-analyzer-core.*): the kernel has filled it. */
			if (queued[i].si_signo == SIGTRAP)
				return true;
		range.off += (uint64_t)count;
	}
	return false;
}

/* An interrupt, a job-control stop or its end, or the first stop of a new task. */
static void on_event_stop(const struct controller *c, struct task *task)
{
	if (task->stepping)
		return;
	call_mend(task);
	task->disturbed = false;

	/* This stop overtakes the signal of a trap. Let go, the task stops for that at once. */
	if (breakpoint_find(&c->memory, trap_addr(task)) != NULL && trap_is_queued(task)) {
		task_run(task, PTRACE_CONT);
		task->summoned = true;
		return;
	}
	task_fetch_mask(task);
}

/* A leader that exits first has no status until all have, so no stop may wait for it. */
static void on_exiting(struct task *task)
{
	PTRACE(CONT, task->tid, 0, 0);
	*task = (struct task){ .tid = task->tid, .guest = task->guest, .state = TASK_EXITING };
}

static void on_stop(struct controller *c, struct task *task, int event, int signal)
{
	task->summoned = false;
	task->at_trap = false;
	task->at_event_stop = event == PTRACE_EVENT_STOP;
	if (task->at_event_stop)
		task->job_stopped = signal != SIGTRAP;
	task->state = regs_fetch(task->tid, &task->regs) == 0 ? TASK_HELD : TASK_RUNNING;
	if (task->state != TASK_HELD)
		return;
	if (task->on_errand && event != PTRACE_EVENT_EXIT) {
		task->errand_stop = event == 0 ? signal : 0;
		return;
	}

	switch (event) {
	case PTRACE_EVENT_STOP:
		on_event_stop(c, task);
		break;
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
		family_on_birth(c, task, event == PTRACE_EVENT_VFORK);
		break;
	case PTRACE_EVENT_VFORK_DONE:
		task->vfork_child = 0;
		task->lends = false;
		break;
	case PTRACE_EVENT_EXIT:
		on_exiting(task);
		break;
	default:
		if (signal == SYSCALL_STOP)
			call_on_stop(c, task);
		else
			on_signal(c, task, signal);
	}
}

static void on_status(struct controller *c, pid_t tid, int status)
{
	int event = status >> 16;
	if (!WIFSTOPPED(status)) {
		family_on_death(c, tid, status);
		return;
	}
	if (event == PTRACE_EVENT_EXEC) {
		family_on_exec(c, tid);
		return;
	}

	struct task *task = task_find(c, tid);
	if (task == NULL)
		task = family_adopt(c, tid);
	if (task != NULL)
		on_stop(c, task, event, WSTOPSIG(status));
}

bool events_take(struct controller *c, pid_t tid, int wait_flags)
{
	int status = 0;
	pid_t changed = (pid_t)SYS(wait4, tid, &status, wait_flags | __WALL, NULL);
	if (changed > 0)
		on_status(c, changed, status);
	return changed > 0;
}

void events_drain(struct controller *c)
{
	while (events_take(c, -1, WNOHANG))
		continue;
}

void events_await_end(struct controller *c)
{
	while (c->phase != PHASE_IDLE && events_take(c, -1, 0))
		continue;
}
