/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The table of tasks, and stopping and starting one. A ptrace request fails only if its task has
 * been killed, which a wait status will tell, so failures are not checked here.
 */
#include "control/controller/controller.h"

struct task *task_find(struct controller *c, pid_t tid)
{
	FOR_EACH_TASK(task, c)
		if (task->tid == tid)
			return task;
	return NULL;
}

struct task *task_add(struct controller *c, pid_t tid)
{
	if (c->task_count == c->task_capacity) {
		struct task *tasks = block_grow(c->tasks, &c->task_capacity, sizeof(*tasks));
		if (tasks == NULL) {
			c->failed = true;
			return NULL;
		}
		c->tasks = tasks;
	}
	struct task *task = &c->tasks[c->task_count++];
	*task = (struct task){ .tid = tid, .state = TASK_RUNNING };
	return task;
}

void task_remove(struct controller *c, struct task *task)
{
	*task = c->tasks[--c->task_count];
}

struct place task_place(const struct task *task)
{
	return (struct place){ regs_get(&task->regs, REG_PC), regs_get(&task->regs, REG_SP) };
}

/* The client knows a breakpoint by one address, in whichever mapping it is hit. */
struct regs task_regs_for_client(const struct controller *c, const struct task *task)
{
	struct regs regs = task->regs;
	if (task->duplicate_pc != 0 && task->duplicate_pc == task_place(task).pc &&
	    breakpoint_find(c, task->duplicate_pc)->origin != 0)
		regs_set(&regs, REG_PC, breakpoint_find(c, task->duplicate_pc)->origin);
	return regs;
}

void task_move(struct task *task, uint64_t pc)
{
	regs_set(&task->regs, REG_PC, pc);
	task->regs_changed = true;
}

void task_fetch_mask(struct task *task)
{
	PTRACE(GETSIGMASK, task->tid, sizeof(task->mask), &task->mask);
}

void task_store_mask(const struct task *task, uint64_t mask)
{
	PTRACE(SETSIGMASK, task->tid, sizeof(mask), &mask);
}

void task_interrupt(struct task *task)
{
	if (!task->summoned)
		PTRACE(INTERRUPT, task->tid, 0, 0);
	task->state = TASK_RUNNING;
	task->summoned = true;
	task->disturbed = true;
}

bool tasks_all_stopped(const struct controller *c)
{
	FOR_EACH_TASK(task, c)
		if (task->state == TASK_RUNNING)
			return false;
	return true;
}

bool tasks_interrupt_all(struct controller *c)
{
	bool quiet = true;
	FOR_EACH_TASK(task, c) {
		if (task->state == TASK_RUNNING) {
			task_interrupt(task);
			quiet = false;
		}
	}
	return quiet;
}

void task_run(struct task *task, int ptrace_request)
{
	if (task->regs_changed)
		regs_store(task->tid, &task->regs);
	SYS(ptrace, ptrace_request, task->tid, 0, task->signal);
	task->regs_changed = false;
	task->duplicate_pc = 0;
	task->signal = 0;
	task->state = TASK_RUNNING;
}

/* Returns the task once it is held again, or NULL if it is gone or has lost its id to an exec. */
struct task *task_run_until_held(struct controller *c, struct task *task, int ptrace_request)
{
	pid_t tid = task->tid;
	uint32_t execs = c->execs;
	task_run(task, ptrace_request);
	while (task != NULL && task->state == TASK_RUNNING && events_take(c, -1, 0))
		task = c->execs == execs ? task_find(c, tid) : NULL;
	return task != NULL && task->state == TASK_HELD ? task : NULL;
}

static bool stops_at_calls(const struct controller *c, const struct task *task)
{
	bool wanted = c->stops != 0 || c->sigtrap.calls_to_watch > 0 || loader_needs_calls(c);
	return task->follow || task->calls_to_follow > 0 || task->loading || task->in_call ||
	       task->borrows || (wanted && !task->guest);
}

static bool will_park(const struct task *task)
{
	if (task->vfork_child != 0)
		return true;
	return task->in_call && (!task->glanced || task->wait.leave_asleep) && !task->summoned &&
	       !syscall_changes_tasks(&task->regs);
}

void task_resume(struct controller *c, struct task *task)
{
	if (task->job_stopped && task->at_event_stop) {
		task_run(task, PTRACE_LISTEN);
		return;
	}

	/* One that was taken out of a job-control stop traps again before it runs any code. */
	if (task->job_stopped)
		task_interrupt(task);

	/* A parked task is let go without a stop, in which its registers could be cleared. */
	bool parks = will_park(task);
	if (parks || task->guest)
		breakpoints_unload_registers(task);
	else
		breakpoints_load_registers(c, task);

	if (task->in_call)
		wait_on_resume(task);
	task_run(task, stops_at_calls(c, task) ? PTRACE_SYSCALL : PTRACE_CONT);
	if (parks)
		task->state = TASK_PARKED;
}

/* One that is not held stays traced until the controller exits. */
void task_detach(struct controller *c, struct task *task)
{
	if (task->state == TASK_HELD) {
		breakpoints_unload_registers(task);
		wait_on_detach(task);
		task_run(task, PTRACE_DETACH);
	}
	task_remove(c, task);
}
