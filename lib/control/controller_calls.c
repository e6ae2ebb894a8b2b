/* SPDX-License-Identifier: BSD-2-Clause */
/* Stops at system calls, and keeping our own interrupts from showing in the target's calls. */
#include "arch/syscalls.h"
#include "control/controller.h"

/*
 * Restarts a wait that a stop has broken. The task is then followed into the call and parked, so
 * that further stops of the process do not put its time limit off for ever.
 */
void call_mend(struct task *task)
{
	enum broken_wait wait = syscall_broken_wait(&task->regs);
	if (wait == WAIT_INTACT)
		return;
	syscall_restart(&task->regs);
	task->regs_changed = true;
	if (wait != WAIT_TIMED)
		return;
	if (!task->rewound)
		task->rewound_at = clock_ms();
	task->rewound = true;
	task->follow = true;
}

/* A call that is held at its entry has yet to begin, so a client that now asks must hear of it. */
void call_reveal(struct task *task)
{
	if (task->state != TASK_HELD || !task->in_call || !task->glanced)
		return;
	task->glanced = false;
	task->news = NEWS_SYSENTRY;
}

static void on_entry(struct controller *c, struct task *task)
{
	sigtrap_on_call(c, task);
	task->glanced = c->stops == 0 && !task->follow && !task->stepping && !task->borrows;
	task->in_call = true;
	task->follow = false;
	task->stepping = false;
	task->leaving = task->borrows && syscall_is_exec(&task->regs);
	if (task->reentering) {
		task->reentering = false;
		return;
	}

	syscall_describe(&task->regs, &task->call);
	task->call_id = syscall_identify(&task->regs);
	task->news = NEWS_SYSENTRY;
}

/* The kernel has set the call's number to that of execve in the new program's ABI. */
static void on_exec_done(struct controller *c, struct task *task)
{
	struct proc_syscall now;
	syscall_describe(&task->regs, &now);
	task->call.number = now.number;
	if (task->call_id.name == NULL)
		task->call_id = syscall_identify(&task->regs);
	task->call.result = 0;
	task->call.new_image = true;
	task->execed = false;
	task->news = NEWS_EXEC;
	sigtrap_meet_program(c, task->tid);
	notices_raise(c, task);
	c->notices.last_exec = task->awaits;
}

/*
 * A stream of ignored signals must not put a time limit off either. A wait whose limit we know ends
 * as expired once that has passed; any other is restarted for only one signal.
 */
static bool end_overdue_wait(struct task *task, int64_t *result)
{
	if (!task->rewound || syscall_broken_wait(&task->regs) != WAIT_TIMED)
		return false;
	struct time_limit limit;
	bool known = syscall_time_limit(task->tid, &task->regs, &limit);
	if (known ? clock_ms() - task->rewound_at <= limit.ms : task->disturbed)
		return false;

	if (known) {
		*result = limit.expired;
		regs_set(&task->regs, REG_RVAL1, (uint64_t)*result);
	}
	syscall_conclude(&task->regs);
	task->regs_changed = true;
	return true;
}

/* Returns whether the call will start again. */
static bool see_to_restart(struct task *task, int64_t result)
{
	if (syscall_broken_wait(&task->regs) == WAIT_INTACT)
		return syscall_will_restart(result);

	/* The kernel acts on a restart code only on its way through signal delivery. */
	call_mend(task);
	PTRACE(INTERRUPT, task->tid, 0, 0);
	return true;
}

static void on_exit_from_call(struct task *task, int64_t result)
{
	bool restarts = !end_overdue_wait(task, &result) && see_to_restart(task, result);
	task->rewound = task->rewound && task->follow;

	/* For the client, a call that only we have interrupted goes on. */
	if (restarts && task->disturbed && !task->glanced) {
		task->reentering = true;
		task->follow = true;
		return;
	}
	task->call.result = result;
	task->news = task->glanced ? NEWS_NONE : NEWS_SYSEXIT;
}

void call_on_stop(struct controller *c, struct task *task)
{
	struct __ptrace_syscall_info info = { .op = PTRACE_SYSCALL_INFO_NONE };
	PTRACE(GET_SYSCALL_INFO, task->tid, sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
		on_entry(c, task);
		return;
	}

	task_fetch_mask(task);
	if (task->execed)
		on_exec_done(c, task);
	else if (task->in_call)
		on_exit_from_call(task, info.exit.rval);
	task->in_call = false;
	task->disturbed = false;
}
