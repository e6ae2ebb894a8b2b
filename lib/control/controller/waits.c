/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Some waits fail with EINTR after a mere stop, or a signal that is ignored. We restart one that
 * has no time limit. A restart would renew a time limit, so such a wait is restarted only if we saw
 * it begin, and we then end it ourselves when its time is up. Any other fails with EINTR.
 */
#include "control/controller/controller.h"

/* A restart within this time of its beginning delays a wait too little to matter. */
#define SLACK_MS 50

/* After an EINTR, a thread is likely to be back in its wait within so many calls. */
#define CALLS_TO_FOLLOW 16

static bool is_timed(enum wait_kind kind)
{
	return kind == WAIT_LIMITED || kind == WAIT_LIMIT_UNKNOWN;
}

/* A restart is known by its place, since a signal's handler may have run instead. */
void wait_on_entry(struct task *task)
{
	struct wait *wait = &task->wait;
	if (wait->restarting && same_place(wait->place, task_place(task))) {
		wait->restarting = false;
		return;
	}

	*wait = (struct wait){ .kind = syscall_wait_kind(&task->regs), .place = task_place(task) };
	if (wait->kind == WAIT_LIMITED)
		wait->limit = syscall_time_limit(task->tid, &task->regs);
	wait->leave_asleep =
		wait->kind == WAIT_LIMITED || (is_timed(wait->kind) && task->calls_to_follow > 0);
	if (task->calls_to_follow > 0)
		task->calls_to_follow--;
}

void wait_on_resume(struct task *task)
{
	struct wait *wait = &task->wait;
	if (!is_timed(wait->kind))
		return;
	uint64_t now = clock_ms();
	if (wait->began_ms == 0)
		wait->began_ms = now;
	wait->late_ms = now - wait->began_ms;
}

static uint64_t waited_ms(const struct wait *wait)
{
	return wait->began_ms != 0 ? clock_ms() - wait->began_ms : 0;
}

static bool has_expired(const struct wait *wait)
{
	return wait->kind == WAIT_LIMITED && waited_ms(wait) > wait->limit.ms;
}

static void restart(struct task *task)
{
	syscall_restart(&task->regs);
	task->regs_changed = true;
}

static void conclude(struct task *task)
{
	syscall_conclude(&task->regs, has_expired(&task->wait) ? task->wait.limit.expired : -EINTR);
	task->regs_changed = true;
	task->wait.restarting = false;
}

/*
 * Watches for the thread's next wait, so that it can be parked. A program that retries with its
 * whole time limit would never time out if each stop woke it.
 */
static void follow_to_next_wait(struct task *task)
{
	task->calls_to_follow = CALLS_TO_FOLLOW;
}

bool wait_on_exit(struct task *task)
{
	struct wait *wait = &task->wait;
	if (wait->kind == WAIT_NONE)
		return false;

	if (has_expired(wait) || (wait->kind == WAIT_LIMIT_UNKNOWN && waited_ms(wait) > SLACK_MS)) {
		conclude(task);
		follow_to_next_wait(task);
		return false;
	}

	/* The kernel acts on a restart code only on its way through signal delivery. */
	restart(task);
	PTRACE(INTERRUPT, task->tid, 0, 0);
	wait->restarting = is_timed(wait->kind);
	wait->leave_asleep = wait->restarting;
	task->call.stop_at_next |= wait->restarting;
	return true;
}

void wait_on_unwatched_stop(struct task *task)
{
	if (!syscall_was_interrupted(&task->regs))
		return;
	enum wait_kind kind = syscall_wait_kind(&task->regs);
	if (kind == WAIT_ENDLESS)
		restart(task);
	else if (kind != WAIT_NONE)
		follow_to_next_wait(task);
}

static bool sleeps_too_long(const struct task *task)
{
	return task->state == TASK_PARKED && task_is_in_call(task) && task->wait.late_ms > 0;
}

/* Returns when we must end a restarted wait, whose timer in the kernel runs late; or 0. */
static uint64_t due_ms(const struct task *task)
{
	const struct wait *wait = &task->wait;
	return sleeps_too_long(task) && wait->kind == WAIT_LIMITED
		       ? wait->began_ms + wait->limit.ms + 1
		       : 0;
}

void wait_on_park(const struct task *task)
{
	task->process->wait_due_ms = sooner(task->process->wait_due_ms, due_ms(task));
}

void waits_wake_expired(struct traced_process *p, uint64_t now)
{
	p->wait_due_ms = 0;
	FOR_EACH_TASK_IN(task, p, TASK_PARKED) {
		if (is_due(due_ms(task), now))
			task_interrupt(task);
		else
			wait_on_park(task);
	}
}

/* Whether a restarted wait would end too late after a detach, when we no longer end it. */
bool wait_would_be_late(const struct task *task)
{
	return sleeps_too_long(task) && task->wait.late_ms > SLACK_MS;
}

void wait_on_detach(struct task *task)
{
	if (task->wait.restarting && same_place(task->wait.place, task_place(task)) &&
	    waited_ms(&task->wait) > SLACK_MS)
		conclude(task);
}
