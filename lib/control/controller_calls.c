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
	if (wait == WAIT_TIMED) {
		task->rewound = true;
		task->follow = true;
	}
}

static void on_entry(struct task *task, const struct __ptrace_syscall_info *info)
{
	task->in_call = true;
	task->follow = false;
	task->stepping = false;
	task->leaving = task->borrows && syscall_is_exec(&task->regs);
	if (task->reentering) {
		task->reentering = false;
		return;
	}

	task->call = (struct proc_syscall){ .number = (long)info->entry.nr };
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		task->call.args[i] = regs_word_size(&task->regs) == 4
					     ? (uint32_t)info->entry.args[i]
					     : info->entry.args[i];
	task->news = NEWS_SYSENTRY;
}

/* The kernel has set the call's number to that of execve in the new program's ABI. */
static void on_exec_done(struct controller *c, struct task *task)
{
	struct proc_syscall now;
	syscall_describe(&task->regs, &now);
	task->call.number = now.number;
	task->call.result = 0;
	task->call.new_image = true;
	task->execed = false;
	task->news = NEWS_EXEC;
	notices_raise(c, task);
	c->notices.last_exec = task->awaits;
}

/* Returns whether the call goes on, as far as the client is concerned. */
static bool restart_unseen(struct task *task, int64_t result)
{
	enum broken_wait wait = syscall_broken_wait(&task->regs);
	if (wait == WAIT_INTACT)
		return task->disturbed && syscall_will_restart(result);

	/* A stream of ignored signals must not put a time limit off either. */
	if (wait == WAIT_TIMED && task->rewound && !task->disturbed) {
		syscall_conclude(&task->regs);
		task->regs_changed = true;
		return false;
	}

	/* The kernel acts on a restart code only on its way through signal delivery. */
	bool ours = task->disturbed;
	call_mend(task);
	PTRACE(INTERRUPT, task->tid, 0, 0);
	return ours;
}

static void on_exit_from_call(struct task *task, int64_t result)
{
	if (restart_unseen(task, result)) {
		task->reentering = true;
		task->follow = true;
		return;
	}
	task->rewound = task->rewound && task->follow;
	task->call.result = result;
	task->news = NEWS_SYSEXIT;
}

void call_on_stop(struct controller *c, struct task *task)
{
	struct __ptrace_syscall_info info = { .op = PTRACE_SYSCALL_INFO_NONE };
	PTRACE(GET_SYSCALL_INFO, task->tid, sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
		on_entry(task, &info);
		return;
	}

	if (task->execed)
		on_exec_done(c, task);
	else if (task->in_call)
		on_exit_from_call(task, info.exit.rval);
	task->in_call = false;
	task->disturbed = false;
}
