/* SPDX-License-Identifier: BSD-2-Clause */
/* Stops at system calls, and keeping our own interrupts from showing in the target's calls. */
#include "control/controller/controller.h"

/* A call that is held at its entry has yet to begin, so a client that now asks must hear of it. */
void call_report_held_entry(struct task *task)
{
	if (task->state != TASK_HELD || !task->in_call || !task->glanced)
		return;
	task->glanced = false;
	task->pending_event = EVENT_SYSENTRY;
}

static void on_entry(struct controller *c, struct task *task)
{
	sigtrap_on_call(c, task);
	wait_on_entry(task);
	task->glanced = c->stops == 0 && !task->follow && !task->stepping && !task->borrows;
	task->in_call = true;
	task->follow = false;
	task->stepping = false;
	task->leaving =
		task->borrows && (syscall_is_exec(&task->regs) || syscall_is_traceme(&task->regs));
	if (task->reentering) {
		task->reentering = false;
		return;
	}

	syscall_describe(&task->regs, &task->call);
	task->call_id = syscall_identify(&task->regs);
	task->pending_event = EVENT_SYSENTRY;
	loader_on_entry(c, task);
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
	task->pending_event = EVENT_EXEC;
	sigtrap_on_new_program(c, task->tid);
	notices_raise(c, task, (struct notice){ .reasons = NOTICE_EXEC });
	c->notices.last_exec = task->awaits;
}

static void on_exit_from_call(struct controller *c, struct task *task, int64_t result)
{
	bool restarts = syscall_will_restart(result);
	if (syscall_was_interrupted(&task->regs)) {
		restarts = wait_on_exit(task);
		result = restarts ? result : syscall_result(&task->regs);
	}

	/* For the client, a call that only we have interrupted goes on. */
	if (restarts && task->disturbed && !task->glanced) {
		task->reentering = true;
		task->follow = true;
		return;
	}
	task->call.result = result;
	task->pending_event = task->glanced ? EVENT_NONE : EVENT_SYSEXIT;
	loader_on_exit(c, task, result);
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
		on_exit_from_call(c, task, info.exit.rval);
	task->in_call = false;
	task->disturbed = false;
}
