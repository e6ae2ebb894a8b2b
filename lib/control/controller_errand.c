/* SPDX-License-Identifier: BSD-2-Clause */
/* Having a thread of the target make a system call of ours, and putting it back as it was. */
#include <elf.h>
#include <fcntl.h>

#include "arch/syscalls.h"
#include "control/controller.h"

#define VDSO_SEARCH_SIZE (16 * KIB)

/* A seccomp policy may kill for a call. One that we are under too is that of our container. */
static bool calls_are_safe(pid_t tid)
{
	struct proc_status theirs = proc_status_read(tid);
	if (theirs.seccomp_mode == 0)
		return true;
	struct proc_status ours = proc_status_read((pid_t)SYS(getpid));
	return theirs.seccomp_filters != 0 && theirs.seccomp_filters == ours.seccomp_filters;
}

static uint64_t find_vdso(pid_t tid, size_t word_size)
{
	int fd = proc_file_open(tid, "auxv", O_RDONLY);
	if (fd < 0)
		return 0;
	unsigned char vector[KIB];
	long size = SYS(read, fd, vector, sizeof(vector));
	SYS(close, fd);

	for (size_t at = 0; (long)(at + 2 * word_size) <= size; at += 2 * word_size) {
		uint64_t type = 0;
		uint64_t value = 0;
		bare_copy(&type, vector + at, word_size);
		bare_copy(&value, vector + at + word_size, word_size);
		if (type == AT_SYSINFO_EHDR)
			return value;
	}
	return 0;
}

/* Every vDSO has a system-call instruction, so no code need be written. Gives 0 without one. */
static uint64_t find_instruction(const struct controller *c, const struct task *task)
{
	size_t word_size = regs_word_size(&task->regs);
	uint64_t vdso = find_vdso(task->tid, word_size);
	unsigned char code[VDSO_SEARCH_SIZE];
	long size = vdso != 0 ? SYS(pread64, c->memory.fd, code, sizeof(code), vdso) : 0;
	for (long at = 0; at + SYSCALL_INSTRUCTION_SIZE <= size; at++)
		if (syscall_instruction_at(code + at, word_size))
			return vdso + (uint64_t)at;
	return 0;
}

/* Runs up to a system-call stop. Only SIGSTOP, job control and faults can come before it. */
static struct task *run_to_call_stop(struct controller *c, struct task *task)
{
	do {
		task->signal = task->errand_stop == SIGSTOP ? SIGSTOP : 0;
		task = task_run_until_held(c, task, PTRACE_SYSCALL);
	} while (task != NULL && (task->errand_stop == 0 || task->errand_stop == SIGSTOP));
	return task;
}

/* Ends on the way to signal delivery, where the kernel restarts a call that was interrupted. */
static void come_back(struct controller *c, struct task *task, const struct regs *regs)
{
	task->regs = *regs;
	task->regs_changed = true;
	PTRACE(INTERRUPT, task->tid, 0, 0);
	task = task_run_until_held(c, task, PTRACE_CONT);
	if (task == NULL)
		return;
	task->on_errand = false;
	task_store_mask(task, task->mask);
}

bool errand_run(struct controller *c, struct task *task, const struct proc_syscall *call)
{
	uint64_t instruction = calls_are_safe(task->tid) ? find_instruction(c, task) : 0;
	if (instruction == 0)
		return false;

	struct regs regs = task->regs;
	task_store_mask(task, UINT64_MAX);
	syscall_prepare(&task->regs, instruction, call);
	task->regs_changed = true;
	task->on_errand = true;
	task->errand_stop = 0;

	task = run_to_call_stop(c, task);
	if (task != NULL && task->errand_stop == SYSCALL_STOP)
		task = run_to_call_stop(c, task);
	if (task == NULL)
		return false;
	bool done = task->errand_stop == SYSCALL_STOP && regs_get(&task->regs, REG_RVAL1) == 0;
	come_back(c, task, &regs);
	return done;
}
