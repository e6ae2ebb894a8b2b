/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where a traced thread has its system call's number, arguments and result, and how to make it
 * start a call. What a call means is the same on every processor: see syscall_policy.h in the
 * controller. Nothing here calls libc.
 */
#ifndef ARCH_SYSCALLS_H
#define ARCH_SYSCALLS_H

#include "arch/regs.h"
#include "arch/syscall_names.h"

/* Whether the thread entered the kernel by a system call. */
bool syscall_is_under_way(const struct regs *regs);

/* Tells which call the thread is in. Its ABI need not be that of the thread's code. */
struct proc_syscall_id syscall_identify(const struct regs *regs);

/* Gives the number and arguments of the call that the thread is in. */
void syscall_describe(const struct regs *regs, struct proc_syscall *call);

/* How an ABI lays out the arguments that the controller has to read. */
struct syscall_layout {
	size_t pointer_size;
	size_t time_size;      /* of each member of a timespec, except in the *_time64 calls */
	const char *mmap_name; /* the call that has mmap()'s arguments in registers */
};

struct syscall_layout syscall_layout(const struct regs *regs);

int64_t syscall_result(const struct regs *regs);

/* Sets the result. If it is a restart code, the kernel acts on it as it would on its own. */
void syscall_set_result(struct regs *regs, int64_t result);

/* Ends the call with this result: later stops no longer find the thread in a call. */
void syscall_conclude(struct regs *regs, int64_t result);

/* Returns the offset of the first instruction in `code` that makes a call of `abi`, or -1. */
long syscall_find_instruction(const unsigned char *code, size_t size, enum proc_abi abi);

/* Sets a thread up to make a call of its usual ABI through the instruction at `addr`. */
void syscall_prepare(struct regs *regs, uint64_t addr, const struct proc_syscall *call);

#endif
