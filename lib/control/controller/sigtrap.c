/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Undoing what our traps do to the program's own SIGTRAP. If a thread meets one with that signal
 * blocked or ignored, the kernel unblocks it and resets its handler before any tracer hears of it.
 * So both must be known beforehand, and only system calls tell. To stop at all of them would slow
 * the target for good, so we watch a ration of them whenever a change is likely.
 */
#include "control/controller/controller.h"

#define WATCHED_CALLS 1000

#define TRAP_BIT SIGNAL_BIT(SIGTRAP)
#define DEFAULT	 ((uintptr_t)SIG_DFL)
#define IGNORE	 ((uintptr_t)SIG_IGN)

/* Those that every kernel gives back as they were set. */
#define KEPT_FLAGS (SA_SIGINFO | SA_ONSTACK | SA_RESTART | SA_NODEFER | SA_RESETHAND)

/* The kernel's struct sigaction, which starts with two words: the handler and the flags. */
struct action {
	size_t word_size;
	unsigned char bytes[32];
};

static uint64_t action_handler(const struct action *action)
{
	uint64_t handler = 0;
	freestanding_copy(&handler, action->bytes, action->word_size);
	return handler;
}

static uint32_t action_flags(const struct action *action)
{
	uint32_t flags;
	freestanding_copy(&flags, action->bytes + action->word_size, sizeof(flags));
	return flags & KEPT_FLAGS;
}

static bool has_handler(const struct sigtrap *sigtrap)
{
	return sigtrap->handler != DEFAULT && sigtrap->handler != IGNORE;
}

static void learn(struct controller *c, const struct action *action)
{
	c->sigtrap = (struct sigtrap){ .handler = action_handler(action),
				       .flags = action_flags(action),
				       .calls_to_watch = WATCHED_CALLS };
}

/* New code may set up its signals. The loader itself does not. */
void sigtrap_on_loader(struct controller *c, bool starting_up)
{
	c->sigtrap.calls_to_watch = starting_up ? 0 : WATCHED_CALLS;
}

void sigtrap_on_new_program(struct controller *c, pid_t tid)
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
	if (task->guest)
		return;
	if (c->sigtrap.calls_to_watch > 0)
		c->sigtrap.calls_to_watch--;

	uint64_t addr = syscall_new_action(&task->regs, SIGTRAP);
	struct action action = { .word_size = syscall_layout(&task->regs).pointer_size };
	if (addr != 0 && read_hiding_traps(c, addr, action.bytes, sizeof(action.bytes)) > 0)
		learn(c, &action);
}

/* The handler runs with the signal blocked, and may well change the action. */
void sigtrap_on_delivery(struct controller *c, struct task *task)
{
	if (task->guest || !has_handler(&c->sigtrap))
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

static void lose_handler(struct controller *c)
{
	report_failure(c, FAILURE_HANDLER_LOST, 0);
	c->sigtrap.handler = DEFAULT;
	c->sigtrap.handler_unread = false;
}

bool sigtrap_on_trap(struct controller *c, struct task *task)
{
	uint64_t last_seen = task->mask;
	task_fetch_mask(task);
	bool blocked = was_blocked(last_seen, task->mask);

	/* An action that has survived proves that the kernel changed nothing. */
	if ((!blocked && c->sigtrap.handler != IGNORE) || !action_is_default(task->tid))
		return false;
	if (blocked) {
		task->mask |= TRAP_BIT;
		task_store_mask(task, task->mask);
	}
	task->reset_action = !task->guest && c->sigtrap.handler != DEFAULT;
	if (!task->guest && c->sigtrap.handler_unread)
		lose_handler(c);
	return blocked;
}

/* For one that was blocked and pending. The kernel lets us keep the sender of sigqueue()'s only. */
void sigtrap_send_again(const struct controller *c, const struct task *task, const siginfo_t *info)
{
	pid_t pid = task->guest ? task->tid : c->pid;
	if (info->si_code == SI_TKILL)
		SYS(tkill, task->tid, SIGTRAP);
	else if (SYS(rt_sigqueueinfo, pid, SIGTRAP, info) < 0)
		SYS(kill, pid, SIGTRAP);
}

/* A step ends in a trap too, but runs with the signal unblocked. */
void sigtrap_on_step(const struct controller *c, struct task *task)
{
	task->reset_action |= !task->guest && c->sigtrap.handler == IGNORE;
}

/* A thread that has a signal to take, or is at a system-call stop, would lose its place. */
static struct task *thread_for_injection(struct controller *c)
{
	FOR_EACH_TASK(task, c)
		if (task->state == TASK_HELD && !task->guest && task->signal == 0 &&
		    (task->at_event_stop || task->at_trap) && regs_may_redirect(task->tid))
			return task;
	return NULL;
}

/* Has the target set the action, or get it. */
static bool exchange_action(struct controller *c, bool set, struct action *action)
{
	struct task *task = thread_for_injection(c);
	if (task == NULL)
		return false;
	enum {
		SIZE = sizeof(action->bytes)
	};
	action->word_size = regs_word_size(&task->regs);
	uint64_t addr = regs_scratch_addr(&task->regs, SIZE);
	struct proc_syscall call = {
		.number = syscall_number(regs_usual_abi(&task->regs), "rt_sigaction"),
		.args = { SIGTRAP, set ? addr : 0, set ? 0 : addr, sizeof(task->mask) }
	};

	unsigned char before[SIZE];
	if (read_hiding_traps(c, addr, before, SIZE) != SIZE)
		return false;
	uint32_t execs = c->execs;
	bool done = write_keeping_traps(c, addr, action->bytes, SIZE) == SIZE &&
		    inject_syscall(c, task, &call) &&
		    read_hiding_traps(c, addr, action->bytes, SIZE) == SIZE;
	if (c->execs == execs)
		write_keeping_traps(c, addr, before, SIZE);
	return done;
}

/* The kernel resets only the handler, so other flags mean that the program set a new action. */
static bool was_reset_by_trap(const struct sigtrap *sigtrap, const struct action *action)
{
	if (action_handler(action) != DEFAULT)
		return false;
	bool spent = sigtrap->delivered && (sigtrap->flags & SA_RESETHAND) != 0;
	return !has_handler(sigtrap) || (action_flags(action) == sigtrap->flags && !spent);
}

static bool restore_handler(struct controller *c)
{
	struct action action = { 0 };
	if (!exchange_action(c, false, &action))
		return false;
	if (!was_reset_by_trap(&c->sigtrap, &action))
		return true;
	freestanding_copy(action.bytes, &c->sigtrap.handler, action.word_size);
	return exchange_action(c, true, &action);
}

static bool action_was_reset(const struct controller *c)
{
	FOR_EACH_TASK(task, c)
		if (task->reset_action)
			return true;
	return false;
}

/* A trace of system calls alone sets no trap, and so has no need of the handler. */
static bool should_read_handler(struct controller *c)
{
	return c->sigtrap.handler_unread && !c->sigtrap.unreadable &&
	       (c->stops == 0 || c->loader.client >= CLIENT_HAS_TRAPS) &&
	       thread_for_injection(c) != NULL;
}

bool sigtrap_needs_all_stopped(struct controller *c)
{
	return should_read_handler(c) || action_was_reset(c);
}

void sigtrap_restore_action(struct controller *c)
{
	if (!action_was_reset(c))
		return;
	FOR_EACH_TASK(task, c)
		task->reset_action = false;
	uint32_t execs = c->execs;
	if (!restore_handler(c) && c->execs == execs && tracee_of(c).held)
		lose_handler(c);
}

void sigtrap_run_while_stopped(struct controller *c)
{
	if (should_read_handler(c)) {
		struct action action = { 0 };
		if (exchange_action(c, false, &action))
			learn(c, &action);
		else
			c->sigtrap.unreadable = true;
	}
	sigtrap_restore_action(c);
}
