/* SPDX-License-Identifier: BSD-2-Clause */
/* Having a thread of the target make a system call of ours, and putting it back as it was. */
#include "control/controller/controller.h"

#define VDSO_SEARCH_SIZE (16 * KIB)

/*
 * A seccomp filter may kill for a call, and we cannot read it. But filters are only ever added, so
 * a child of our host that has as many as we do has the same ones, and those let us set an action.
 */
static bool filters_allow_call(const struct traced_process *p, const struct task *task)
{
	struct proc_status theirs = proc_status_read(task->tid);
	if (!theirs.complete || theirs.seccomp_mode == 0)
		return theirs.complete;
	struct proc_status ours = proc_status_read((pid_t)SYS(getpid));
	return p->origin == ORIGIN_LAUNCHED && regs_usual_abi(&task->regs) == HOST_ABI &&
	       ours.seccomp_filters != 0 && theirs.seccomp_filters == ours.seccomp_filters;
}

/* Every vDSO has a system-call instruction, so no code need be written. Gives 0 without one. */
static uint64_t find_instruction(const struct traced_process *p, const struct task *task)
{
	uint64_t vdso = proc_find_vdso(task->tid).start;
	unsigned char code[VDSO_SEARCH_SIZE];
	long size = vdso != 0 ? tracee_read(tracee_of(p), vdso, code, sizeof(code)) : 0;
	long at = syscall_find_instruction(code, (size_t)MAX(size, 0), regs_usual_abi(&task->regs));
	return at >= 0 ? vdso + (uint64_t)at : 0;
}

void inject_on_stop(struct task *task, int signal)
{
	if (signal == 0)
		task->injection = INJECT_UNDER_WAY;
	else if (signal == SIGSTOP)
		task->injection = INJECT_AT_SIGSTOP;
	else
		task->injection = signal == SYSCALL_STOP ? INJECT_AT_CALL : INJECT_FAULTED;
}

/* Runs up to a system-call stop. Only SIGSTOP, job control and faults can come before it. */
static struct task *run_to_call_stop(struct task *task)
{
	do {
		task->signal = task->injection == INJECT_AT_SIGSTOP ? SIGSTOP : 0;
		task = task_run_until_held(task, PTRACE_SYSCALL);
	} while (task != NULL &&
		 (task->injection == INJECT_UNDER_WAY || task->injection == INJECT_AT_SIGSTOP));
	return task;
}

/*
 * Puts the thread back as it was, in a stop from which it will pass through signal delivery. Only
 * there does the kernel restart a call that was interrupted.
 */
static void restore_thread(struct task *task, const struct regs *regs)
{
	task->regs = *regs;
	task->regs_changed = true;
	PTRACE(INTERRUPT, task->tid, 0, 0);
	task = task_run_until_held(task, PTRACE_CONT);
	if (task == NULL)
		return;
	task->injection = INJECT_NONE;
	PTRACE(SETOPTIONS, task->tid, 0, TRACE_OPTIONS);
	task_store_mask(task, task->mask);
}

/* With CAP_SYS_ADMIN, and no filter of its own, a tracer may lift a thread's filters. */
static bool suspend_filters(const struct task *task)
{
	return PTRACE(SETOPTIONS, task->tid, 0, TRACE_OPTIONS | PTRACE_O_SUSPEND_SECCOMP) == 0;
}

bool inject_syscall(struct traced_process *p, struct task *task, const struct proc_syscall *call)
{
	uint64_t instruction = find_instruction(p, task);
	if (instruction == 0 || !(filters_allow_call(p, task) || suspend_filters(task)))
		return false;

	/*
	 * SIGSYS stays as it is: syscall user dispatch refuses a call with that signal, and if it
	 * were blocked, the kernel would reset its handler.
	 */
	struct regs regs = task->regs;
	task_store_mask(task, task->mask | ~SIGNAL_BIT(SIGSYS));
	syscall_prepare(&task->regs, instruction, call);
	task->regs_changed = true;
	task->injection = INJECT_UNDER_WAY;
	recorder_on_injection(task, call->number);

	task = run_to_call_stop(task);
	if (task != NULL && task->injection == INJECT_AT_CALL)
		task = run_to_call_stop(task);
	if (task == NULL)
		return false;
	bool done = task->injection == INJECT_AT_CALL && regs_get(&task->regs, REG_RVAL1) == 0;
	restore_thread(task, &regs);
	return done;
}
