/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/thread_syscall.h"

#include <string.h>

#include "arch/syscall_names.h"
#include "base/error.h"
#include "target/restarted_call.h"

static void identify(const struct syscall_abis *abis, const struct memory *memory, uint64_t pc,
		     struct proc_thread_syscall *call)
{
	unsigned char code[SYSCALL_CODE_SIZE] = { 0 };
	call->abi = abis->usual;
	if (abis->abi_of_call != NULL) {
		memory_read(memory, pc - sizeof(code), code, sizeof(code));
		call->abi = abis->abi_of_call(code, &call->number);
	}
	call->name = syscall_name(call->abi, call->number);
}

int thread_syscall_get(const struct view *view, pid_t tid, struct proc_thread_syscall *call)
{
	struct target *target = space_target(view->space);
	struct raw_syscall raw;
	int found = target_thread_syscall(target, tid, &raw);
	if (found <= 0)
		return found;

	const struct arch *arch = view->layout->arch;
	if (arch == NULL || arch->syscalls == NULL)
		return fail(ENOTSUP, "the system calls of %s are not known", arch_label(arch));
	const struct memory memory = target_memory(target, arch->word_size);
	*call = (struct proc_thread_syscall){ .number = raw.number };
	identify(arch->syscalls, &memory, raw.pc, call);
	if (raw.by_usual_abi && call->abi != arch->syscalls->usual)
		return fail(ENOTSUP, "thread %d is in a system call of another ABI", tid);

	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		call->args[i] = arch->word_size == 4 ? (uint32_t)raw.args[i] : raw.args[i];
	if (call->name != NULL && strcmp(call->name, "restart_syscall") == 0)
		call->resumes = restarted_call_name(&memory, call->args);
	return 1;
}
