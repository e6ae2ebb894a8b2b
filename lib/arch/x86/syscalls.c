/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/syscalls.h"

#include "arch/freestanding.h"
#include "arch/x86/x86.h"

struct proc_syscall_id syscall_identify(const struct regs *regs)
{
	struct proc_syscall_id id = { .abi = regs->in_i386_call ? PROC_ABI_I386 : PROC_ABI_X86_64,
				      .number = (int)regs->user.orig_rax };
	if (id.abi == PROC_ABI_X86_64 && id.number >= X32_SYSCALL_BIT) {
		id.abi = PROC_ABI_X32;
		id.number -= X32_SYSCALL_BIT;
	}
	id.name = syscall_name(id.abi, id.number);
	return id;
}

struct syscall_layout syscall_layout(const struct regs *regs)
{
	switch (syscall_identify(regs).abi) {
	case PROC_ABI_I386:
		return (struct syscall_layout){ 4, 4, "mmap2" };
	case PROC_ABI_X32:
		return (struct syscall_layout){ 4, 8, "mmap" };
	default:
		return (struct syscall_layout){ 8, 8, "mmap" };
	}
}

long syscall_find_instruction(const unsigned char *code, size_t size, enum proc_abi abi)
{
	static const unsigned char syscall[] = { 0x0f, 0x05 };
	static const unsigned char int_0x80[] = { 0xcd, 0x80 };
	const unsigned char *wanted = abi == PROC_ABI_I386 ? int_0x80 : syscall;
	for (size_t at = 0; at + 1 < size; at++)
		if (code[at] == wanted[0] && code[at + 1] == wanted[1])
			return (long)at;
	return -1;
}

void syscall_prepare(struct regs *regs, uint64_t addr, const struct proc_syscall *call)
{
	struct user_regs_struct *r = &regs->user;
	unsigned long long *wide[] = { &r->rdi, &r->rsi, &r->rdx, &r->r10, &r->r8, &r->r9 };
	unsigned long long *narrow[] = { &r->rbx, &r->rcx, &r->rdx, &r->rsi, &r->rdi, &r->rbp };
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		*(regs_word_size(regs) == 8 ? wide : narrow)[i] = call->args[i];
	r->rip = addr;
	syscall_conclude(regs, call->number);
}

bool syscall_is_under_way(const struct regs *regs)
{
	return (int)regs->user.orig_rax != -1;
}

void syscall_describe(const struct regs *regs, struct proc_syscall *call)
{
	const struct user_regs_struct *r = &regs->user;
	if (!regs->in_i386_call)
		*call = (struct proc_syscall){ .args = { r->rdi, r->rsi, r->rdx, r->r10, r->r8,
							 r->r9 } };
	else
		*call = (struct proc_syscall){ .args = { (uint32_t)r->rbx, (uint32_t)r->rcx,
							 (uint32_t)r->rdx, (uint32_t)r->rsi,
							 (uint32_t)r->rdi, (uint32_t)r->rbp } };
	call->number = (int)r->orig_rax;
}

int64_t syscall_result(const struct regs *regs)
{
	return (int64_t)regs->user.rax;
}

void syscall_set_result(struct regs *regs, int64_t result)
{
	regs->user.rax = (uint64_t)result;
}

void syscall_conclude(struct regs *regs, int64_t result)
{
	syscall_set_result(regs, result);
	regs->user.orig_rax = UINT64_MAX;
}
