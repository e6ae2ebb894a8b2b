/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Undoing what our traps do to the program's own SIGTRAP. If a thread meets one with that signal
 * blocked or ignored, the kernel unblocks it and resets its handler before any tracer hears of it.
 * So both must be known beforehand, and only system calls tell. To stop at all of them would slow
 * the target for good, so we watch a ration of them whenever a change is likely.
 */
#include "arch/syscalls.h"
#include "control/controller.h"

#define WATCHED_CALLS 1000

#define TRAP_BIT SIGNAL_BIT(SIGTRAP)
#define DEFAULT	 ((uintptr_t)SIG_DFL)
#define IGNORE	 ((uintptr_t)SIG_IGN)

/* Large enough for the kernel's struct sigaction, which starts with the handler and the flags. */
#define ACTION_SIZE 32

void sigtrap_meet_program(struct controller *c, pid_t tid)
{
	struct proc_status status = proc_status_read(tid);
	c->sigtrap = (struct sigtrap){
		.handler = (status.ignored & TRAP_BIT) != 0 ? IGNORE : DEFAULT,
		.handler_unread = (status.caught & TRAP_BIT) != 0,
		.calls_to_watch = WATCHED_CALLS,
	};
}

void sigtrap_on_call(struct controller *c, const struct task *task)
{
	struct sigtrap *sigtrap = &c->sigtrap;
	if (task->guest)
		return;
	if (sigtrap->calls_to_watch > 0)
		sigtrap->calls_to_watch--;

	uint64_t action_addr = syscall_new_action(&task->regs, SIGTRAP);
	uint64_t handler = 0;
	if (action_addr != 0 && target_read(&c->memory, action_addr, (unsigned char *)&handler,
					    regs_word_size(&task->regs)) > 0)
		*sigtrap = (struct sigtrap){ .handler = handler, .calls_to_watch = WATCHED_CALLS };
}

/* The handler runs with the signal blocked, and may well change the action. */
void sigtrap_on_delivery(struct controller *c, struct task *task)
{
	if (task->guest || c->sigtrap.handler == DEFAULT || c->sigtrap.handler == IGNORE)
		return;
	task->mask |= TRAP_BIT;
	c->sigtrap.delivered = true;
	c->sigtrap.calls_to_watch = WATCHED_CALLS;
}

/* A thread that has blocked all the other faults since we last looked has used sigfillset(). */
static bool was_blocked(uint64_t last_seen, uint64_t now)
{
	if ((last_seen & TRAP_BIT) != 0 && (last_seen & ~now) == TRAP_BIT)
		return true;
	return now != last_seen && ((now | TRAP_BIT) & FAULT_SIGNALS) == FAULT_SIGNALS;
}

static bool action_is_default(pid_t tid)
{
	struct proc_status status = proc_status_read(tid);
	return ((status.caught | status.ignored) & TRAP_BIT) == 0;
}

void sigtrap_on_trap(struct controller *c, struct task *task, bool may_block)
{
	uint64_t last_seen = task->mask;
	task_fetch_mask(task);
	bool blocked = was_blocked(last_seen, task->mask);

	/* An action that has survived proves that the kernel changed nothing. */
	if ((!blocked && c->sigtrap.handler != IGNORE) || !action_is_default(task->tid))
		return;
	if (blocked && may_block) {
		task->mask |= TRAP_BIT;
		task_store_mask(task, task->mask);
	}
	task->reset_action = !task->guest && c->sigtrap.handler != DEFAULT;
}

/* A step ends in a trap too, but runs with the signal unblocked. */
void sigtrap_on_step(const struct controller *c, struct task *task)
{
	task->reset_action |= !task->guest && c->sigtrap.handler == IGNORE;
}

/* A thread that has a signal to take, or is at a system-call stop, would lose its place. */
static struct task *spare_thread(struct controller *c)
{
	FOR_EACH_TASK(task, c)
		if (task->state == TASK_HELD && !task->guest && task->signal == 0 &&
		    (task->at_event_stop || task->at_trap) && regs_may_detour(task->tid))
			return task;
	return NULL;
}

static bool exchange_action(struct controller *c, bool set, unsigned char action[ACTION_SIZE],
			    size_t *word_size)
{
	struct task *task = spare_thread(c);
	if (task == NULL)
		return false;
	*word_size = regs_word_size(&task->regs);
	uint64_t addr = regs_scratch_addr(&task->regs, ACTION_SIZE);
	struct proc_syscall call = { .number = syscall_number(*word_size, "rt_sigaction"),
				     .args = { SIGTRAP, set ? addr : 0, set ? 0 : addr,
					       sizeof(task->mask) } };

	unsigned char before[ACTION_SIZE];
	if (target_read(&c->memory, addr, before, ACTION_SIZE) != ACTION_SIZE)
		return false;
	uint32_t execs = c->execs;
	bool done = target_write(&c->memory, addr, action, ACTION_SIZE) == ACTION_SIZE &&
		    errand_run(c, task, &call) &&
		    target_read(&c->memory, addr, action, ACTION_SIZE) == ACTION_SIZE;
	if (c->execs == execs)
		target_write(&c->memory, addr, before, ACTION_SIZE);
	return done;
}

static void read_handler(struct controller *c)
{
	unsigned char action[ACTION_SIZE] = { 0 };
	size_t word_size;
	if (exchange_action(c, false, action, &word_size))
		bare_copy(&c->sigtrap.handler, action, word_size);
}

/* The kernel has left the rest of the action as it was. */
static void restore_handler(struct controller *c)
{
	unsigned char action[ACTION_SIZE] = { 0 };
	size_t word_size;
	if (!exchange_action(c, false, action, &word_size))
		return;

	uint64_t handler = 0;
	uint64_t flags = 0;
	bare_copy(&handler, action, word_size);
	bare_copy(&flags, action + word_size, word_size);
	if (handler != DEFAULT || (c->sigtrap.delivered && (flags & SA_RESETHAND) != 0))
		return;
	bare_copy(action, &c->sigtrap.handler, word_size);
	exchange_action(c, true, action, &word_size);
}

static bool action_was_reset(const struct controller *c)
{
	FOR_EACH_TASK(task, c)
		if (task->reset_action)
			return true;
	return false;
}

bool sigtrap_needs_quiet(const struct controller *c)
{
	return c->sigtrap.handler_unread || action_was_reset(c);
}

void sigtrap_mend(struct controller *c)
{
	if (!action_was_reset(c))
		return;
	FOR_EACH_TASK(task, c)
		task->reset_action = false;
	restore_handler(c);
}

void sigtrap_use_quiet(struct controller *c)
{
	if (c->sigtrap.handler_unread) {
		c->sigtrap.handler_unread = false;
		read_handler(c);
	}
	sigtrap_mend(c);
}
