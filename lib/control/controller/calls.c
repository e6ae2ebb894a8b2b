/* SPDX-License-Identifier: BSD-2-Clause */
/* Stops at system calls, and keeping our own interrupts from showing in the target's calls. */
#include "control/controller/controller.h"

/*
 * A call that is held at its entry has yet to run, so a client that turns system-call stops on now
 * must be told of it.
 */
void call_report_held_entry(struct task *task)
{
	if (!task_is_held(task) || task->call.state != CALL_WATCHED)
		return;
	task->call.state = CALL_TRACED;
	task->pending_event = EVENT_SYSENTRY;
	task_hold(task);
}

static void on_entry(struct traced_process *p, struct task *task)
{
	sigtrap_on_call(p, task);
	wait_on_entry(task);
	bool restarted = task->call.state == CALL_RESTARTING;
	bool traced = process_traces_calls(p) || task->call.stop_at_next ||
		      task_is_stepping(task) || task_is_vfork_child(task);
	task->call.state = traced ? CALL_TRACED : CALL_WATCHED;
	task->call.stop_at_next = false;
	task->call.entry_reported = false;
	if (task_is_vfork_child(task) &&
	    (syscall_is_exec(&task->regs) || syscall_is_traceme(&task->regs)))
		task->role = ROLE_VFORK_LEAVING;
	if (restarted) {
		task->step.interrupted_at = (struct place){ 0 };
		return;
	}

	syscall_describe(&task->regs, &task->call.syscall);
	task->call.id = syscall_identify(&task->regs);
	task->pending_event = EVENT_SYSENTRY;
	loader_on_entry(p, task);
}

void call_announce_exec(struct task *task)
{
	if (!task->call.exec_unannounced || task->hold != EVENT_NONE)
		return;
	task->call.exec_unannounced = false;
	notices_raise(task->process, task, (struct notice){ .reasons = NOTICE_EXEC });
	task->process->notices.last_exec = task->awaited_notice;
}

/* The kernel has set the call's number to that of execve in the new program's ABI. */
static void on_exec_done(struct traced_process *p, struct task *task)
{
	struct proc_syscall now;
	syscall_describe(&task->regs, &now);
	task->call.syscall.number = now.number;
	if (task->call.id.name == NULL)
		task->call.id = syscall_identify(&task->regs);
	task->call.syscall.result = 0;
	task->call.syscall.new_image = true;
	task->call.state = CALL_NONE;
	task->pending_event = EVENT_EXEC;
	sigtrap_on_new_program(p, task->tid);
	task->call.exec_unannounced = !process_records(p, RECORD_WITHOUT_NAMES);
	recorder_on_exec(task);
	call_announce_exec(task);
}

static void on_exit_from_call(struct traced_process *p, struct task *task, int64_t result)
{
	bool traced = task->call.state == CALL_TRACED;
	task->call.state = CALL_NONE;
	bool restarts = syscall_will_restart(result);
	if (syscall_was_interrupted(&task->regs)) {
		restarts = wait_on_exit(task);
		result = restarts ? result : syscall_result(&task->regs);
	}
	task->call.syscall.result = result;

	/*
	 * If only our interrupt broke the call, the client sees neither this exit nor the new
	 * entry, nor a second hit of a breakpoint on its instruction.
	 */
	if (restarts && task->call.interrupted && traced) {
		task->call.state = CALL_RESTARTING;
		task->call.stop_at_next = true;
		task->step.interrupted_at = task_place(task);
		task->step.interrupted_at.pc -= SYSCALL_INSTRUCTION_SIZE;
		return;
	}
	task->pending_event = traced ? EVENT_SYSEXIT : EVENT_NONE;
	loader_on_exit(p, task, result);
}

void call_on_stop(struct traced_process *p, struct task *task,
		  const struct __ptrace_syscall_info *info)
{
	if (info->op == PTRACE_SYSCALL_INFO_ENTRY) {
		on_entry(p, task);
		return;
	}

	if (process_records(p, RECORD_ON) && syscall_may_protect(&task->regs))
		p->readable_pages = (struct readable_pages){ 0 };
	if (!process_records(p, RECORD_WITHOUT_TRAPS))
		task_fetch_mask(task);
	if (task->call.state == CALL_EXECED)
		on_exec_done(p, task);
	else if (task_is_in_call(task))
		on_exit_from_call(p, task, info->exit.rval);
	if (!syscall_is_restarting(&task->regs))
		client_step_finish(task);
	task->call.interrupted = false;
}
