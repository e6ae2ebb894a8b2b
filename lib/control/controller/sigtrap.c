/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/controller/controller.h"

#define WATCHED_CALLS 1000

#define TRAP_BIT SIGNAL_BIT(SIGTRAP)
#define DEFAULT	 ((uintptr_t)SIG_DFL)
#define IGNORE	 ((uintptr_t)SIG_IGN)

/* The flags that every kernel returns as they were set. */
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

static void learn(struct traced_process *p, const struct action *action)
{
	p->sigtrap = (struct sigtrap){ .handler = action_handler(action),
				       .flags = action_flags(action),
				       .was_reset = p->sigtrap.was_reset,
				       .calls_to_watch = WATCHED_CALLS };
}

/* Newly loaded code may set up its signals, but the loader does not while it starts a program. */
void sigtrap_on_loader(struct traced_process *p, bool starting_up)
{
	p->sigtrap.calls_to_watch = starting_up ? 0 : WATCHED_CALLS;
}

void sigtrap_on_new_program(struct traced_process *p, pid_t tid)
{
	struct proc_status status = proc_status_read(tid);
	p->sigtrap = (struct sigtrap){
		.handler = (status.ignored & TRAP_BIT) != 0 ? IGNORE : DEFAULT,
		.state = (status.caught & TRAP_BIT) != 0 ? HANDLER_UNREAD : HANDLER_KNOWN,
		.calls_to_watch = WATCHED_CALLS,
	};
}

void sigtrap_on_call(struct traced_process *p, const struct task *task)
{
	if (!task_is_thread(task))
		return;
	if (p->sigtrap.calls_to_watch > 0)
		p->sigtrap.calls_to_watch--;

	uint64_t addr = syscall_new_action(&task->regs, SIGTRAP);
	struct action action = { .word_size = syscall_layout(&task->regs).pointer_size };
	if (addr != 0 && read_hiding_traps(p, addr, action.bytes, sizeof(action.bytes)) > 0)
		learn(p, &action);
}

/* The handler runs with the signal blocked, and may well change the action. */
void sigtrap_on_delivery(struct traced_process *p, struct task *task)
{
	if (!task_is_thread(task) || !has_handler(&p->sigtrap))
		return;
	task->mask |= TRAP_BIT;
	p->sigtrap.delivered = true;
	p->sigtrap.calls_to_watch = WATCHED_CALLS;
}

/*
 * Infers whether SIGTRAP was blocked before the trap unblocked it, from the mask at the last stop
 * and the mask now. A thread that has since blocked all other faults is taken to have used
 * sigfillset().
 */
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

static void lose_handler(struct traced_process *p)
{
	report_failure(p, FAILURE_HANDLER_LOST, 0);
	p->sigtrap.handler = DEFAULT;
	p->sigtrap.state = HANDLER_KNOWN;
}

bool sigtrap_on_trap(struct traced_process *p, struct task *task)
{
	uint64_t last_seen = task->mask;
	task_fetch_mask(task);
	bool blocked = was_blocked(last_seen, task->mask);

	/* An action that has survived proves that the kernel changed nothing. */
	if ((!blocked && p->sigtrap.handler != IGNORE) || !action_is_default(task->tid))
		return false;
	if (blocked) {
		task->mask |= TRAP_BIT;
		task_store_mask(task, task->mask);
	}
	p->sigtrap.was_reset |= task_is_thread(task) && p->sigtrap.handler != DEFAULT;
	if (task->role == ROLE_SHARES_VM && p->is_child && p->sigtrap.handler != DEFAULT)
		report_failure(p, FAILURE_HANDLER_LOST,
			       0); /* that of a parent which was released */
	if (task_is_thread(task) && p->sigtrap.state != HANDLER_KNOWN)
		lose_handler(p);
	return blocked;
}

/* The kernel lets us keep the sender only for a signal that came from sigqueue(). */
void sigtrap_send_again(const struct traced_process *p, const struct task *task,
			const siginfo_t *info)
{
	pid_t pid = !task_is_thread(task) ? task->tid : p->pid;
	if (info->si_code == SI_TKILL)
		SYS(tkill, task->tid, SIGTRAP);
	else if (SYS(rt_sigqueueinfo, pid, SIGTRAP, info) < 0)
		SYS(kill, pid, SIGTRAP);
}

/* A step ends in a trap too. It runs with SIGTRAP unblocked, so only SIG_IGN gets reset. */
void sigtrap_on_step(struct traced_process *p, const struct task *task)
{
	p->sigtrap.was_reset |= task_is_thread(task) && p->sigtrap.handler == IGNORE;
}

/* A thread that has a signal to take, or is at a system-call stop, would lose that by our call. */
static bool can_inject(const struct task *task)
{
	return task_is_thread(task) && task->signal == 0 &&
	       (task->stop == STOP_EVENT || task->stop == STOP_OUR_TRAP) &&
	       regs_may_redirect(task->tid);
}

static struct task *thread_for_injection(struct traced_process *p)
{
	for (enum task_state state = TASK_STOPPED; state < TASK_STATES; state++)
		FOR_EACH_TASK_IN(task, p, state)
			if (can_inject(task))
				return task;
	return NULL;
}

/* Has the target set the action, or get it. */
static bool exchange_action(struct traced_process *p, bool set, struct action *action)
{
	struct task *task = thread_for_injection(p);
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
	if (read_hiding_traps(p, addr, before, SIZE) != SIZE)
		return false;
	uint32_t execs = p->execs;
	bool done = write_keeping_traps(p, addr, action->bytes, SIZE) == SIZE &&
		    inject_syscall(p, task, &call) &&
		    read_hiding_traps(p, addr, action->bytes, SIZE) == SIZE;
	if (p->execs == execs)
		write_keeping_traps(p, addr, before, SIZE);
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

static bool restore_handler(struct traced_process *p)
{
	struct action action = { 0 };
	if (!exchange_action(p, false, &action))
		return false;
	if (!was_reset_by_trap(&p->sigtrap, &action))
		return true;
	freestanding_copy(action.bytes, &p->sigtrap.handler, action.word_size);
	return exchange_action(p, true, &action);
}

/* A trace of system calls alone sets no trap, and so has no need of the handler. */
static bool should_read_handler(struct traced_process *p)
{
	return p->sigtrap.state == HANDLER_UNREAD && !process_records(p, RECORD_WITHOUT_TRAPS) &&
	       (!process_traces_calls(p) || p->loader.client >= CLIENT_HAS_TRAPS) &&
	       thread_for_injection(p) != NULL;
}

bool sigtrap_needs_all_stopped(struct traced_process *p)
{
	return should_read_handler(p) || p->sigtrap.was_reset;
}

void sigtrap_restore_action(struct traced_process *p)
{
	if (!p->sigtrap.was_reset)
		return;
	p->sigtrap.was_reset = false;
	uint32_t execs = p->execs;
	if (!restore_handler(p) && p->execs == execs && tracee_of(p).held)
		lose_handler(p);
}

void sigtrap_run_while_stopped(struct traced_process *p)
{
	if (should_read_handler(p)) {
		struct action action = { 0 };
		if (exchange_action(p, false, &action))
			learn(p, &action);
		else if (p->sigtrap.state == HANDLER_UNREAD)
			p->sigtrap.state = HANDLER_UNREADABLE;
	}
	sigtrap_restore_action(p);
}
