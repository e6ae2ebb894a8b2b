/* SPDX-License-Identifier: BSD-2-Clause */
/* Taking wait statuses, and finding out what each stop of a task means. */
#include <sys/wait.h>

#include "control/controller/controller.h"

static uint64_t trap_addr(const struct task *task)
{
	return task_place(task).pc - TRAP_ADVANCE;
}

static void on_breakpoint(struct controller *c, struct task *task, uint64_t addr)
{
	task_move(task, addr);
	debug_regs_skip_hit(&task->regs, false);
	if (same_place(task->excused, task_place(task))) {
		task->excused = (struct place){ 0 };
		task->on_trap = true;
		return;
	}
	task->pending_event = EVENT_BREAKPOINT;
	if ((breakpoint_owners(c, addr) & (OWNER_CLIENT | OWNER_DUPLICATE)) == OWNER_DUPLICATE)
		task->duplicate_pc = addr;
	loader_on_hit(c, task);
}

/* Sends a task back to where it met a trap, to go on as if it had not. */
static void pass_over(struct task *task, uint64_t addr)
{
	task_move(task, addr);
	task->on_trap = true;
}

/*
 * A thread may have run into a trap just before its breakpoint was deleted. If a trap is there
 * again, it is a uprobe's, unless the thread meets it a second time.
 */
static bool take_trap_instruction(struct controller *c, struct task *task)
{
	uint64_t addr = trap_addr(task);
	const struct breakpoint *known = breakpoint_find(c, addr);
	if (breakpoint_has_trap(known) && known->copied && !copy_is_intact(c, known))
		breakpoint_note_removed_copy(c, addr);
	bool had_trap = known != NULL && known->had_trap;
	if (breakpoint_has_trap(known) ||
	    (had_trap && tracee_peek(tracee_of(c), addr) != TRAP_INSTRUCTION)) {
		on_breakpoint(c, task, addr);
		return true;
	}
	if (had_trap && known->code.first != TRAP_INSTRUCTION &&
	    !same_place(task->retried, task_place(task))) {
		task->retried = task_place(task);
		pass_over(task, addr);
		return true;
	}

	if (!copies_take_trap(c, task->tid, addr))
		return false;
	if (breakpoint_has_trap(breakpoint_find(c, addr)))
		on_breakpoint(c, task, addr);
	else
		pass_over(task, addr);
	return true;
}

/* Gives the breakpoint whose SIGTRAP a pending one has swallowed, or 0. kill() sends none such. */
static uint64_t swallowed_hit(const struct controller *c, const struct task *task,
			      const siginfo_t *info, bool register_fired)
{
	if (register_fired)
		return task_place(task).pc;
	bool met_trap = info->si_code < SI_USER &&
			breakpoint_has_trap(breakpoint_find(c, trap_addr(task))) &&
			!same_place(task->landed, task_place(task));
	return met_trap ? trap_addr(task) : 0;
}

/* Where the kernel has run the instruction for a uprobe, it ends the step with a plain signal. */
static bool ends_step(const struct task *task, const siginfo_t *info)
{
	if (task->step == STEP_TRAPS || regs_self_stepping(&task->before_step))
		return false;
	if (task->step == STEP_UPROBE && info->si_code == SI_USER)
		return task_place(task).pc != regs_get(&task->before_step, REG_PC);
	return info->si_code == TRAP_TRACE || info->si_code == TRAP_BRKPT;
}

/* Returns whether the SIGTRAP is of our making alone. */
static bool take_trap(struct controller *c, struct task *task, bool stepped)
{
	siginfo_t info = { .si_code = SI_USER };
	PTRACE(GETSIGINFO, task->tid, 0, &info);
	if (stepped)
		return ends_step(task, &info);

	uint64_t pc = task_place(task).pc;
	bool register_fired =
		debug_regs_break_at(&task->debug_regs, pc) && debug_regs_take_hit(task->tid);
	if (info.si_code == TRAP_HWBKPT) {
		sigtrap_on_trap(c, task);
		on_breakpoint(c, task, pc);
		return true;
	}
	if (info.si_code == TRAP_SI_CODE && take_trap_instruction(c, task)) {
		sigtrap_on_trap(c, task);
		return true;
	}

	uint64_t addr = swallowed_hit(c, task, &info, register_fired);
	if (addr == 0)
		return false;

	/* The thread takes the signal and meets the trap again, unless the signal was to wait. */
	if (!sigtrap_on_trap(c, task)) {
		task_move(task, addr);
		debug_regs_skip_hit(&task->regs, false);
		return false;
	}
	sigtrap_send_again(c, task, &info);
	on_breakpoint(c, task, addr);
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
	wait_on_unwatched_stop(task);
	task->signal = signal;
	task->reentering = false;
	task->pending_event = EVENT_SIGNAL;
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
	wait_on_unwatched_stop(task);
	task->disturbed = false;

	/* This stop overtakes the signal of a trap. Let go, the task stops for that at once. */
	if (c->breakpoints.used > 0 && !syscall_is_under_way(&task->regs) && trap_is_queued(task)) {
		task_run(task, PTRACE_CONT);
		task->summoned = true;
		return;
	}
	task_fetch_mask(task);
}

/* A leader that exits first has no status until all have, so no stop may wait for it. */
static void on_exiting(struct controller *c, struct task *task)
{
	/* The last thread takes the memory with it. */
	bool last = !task->guest;
	FOR_EACH_TASK(other, c)
		last = last && (other == task || other->guest || other->state == TASK_EXITING);
	if (last)
		loader_check(c);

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
	if (task->injecting && event != PTRACE_EVENT_EXIT) {
		task->injected_stop = event == 0 ? signal : 0;
		return;
	}

	switch (event) {
	case PTRACE_EVENT_STOP:
		on_event_stop(c, task);
		break;
	case PTRACE_EVENT_CLONE:
	case PTRACE_EVENT_FORK:
	case PTRACE_EVENT_VFORK:
		family_on_clone(c, task, event == PTRACE_EVENT_VFORK);
		break;
	case PTRACE_EVENT_VFORK_DONE:
		task->vfork_child = 0;
		task->lends = false;
		break;
	case PTRACE_EVENT_EXIT:
		on_exiting(c, task);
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
		family_on_exit(c, tid, status);
		return;
	}
	if (event == PTRACE_EVENT_EXEC) {
		family_on_exec(c, tid);
		return;
	}

	struct task *task = task_find(c, tid);
	if (task == NULL)
		task = family_on_new_task(c, tid);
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
