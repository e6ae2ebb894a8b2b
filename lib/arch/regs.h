/* SPDX-License-Identifier: BSD-2-Clause */
/* A traced thread's general registers, and the C calling convention. Nothing here calls libc. */
#ifndef ARCH_REGS_H
#define ARCH_REGS_H

#include <libproc_ext.h>

#include "arch/host.h"

/* Only the tracer may call these two. They give 0 or a negative errno. */
int regs_fetch(pid_t tid, struct regs *regs);
int regs_store(pid_t tid, const struct regs *regs);

/* regs_fetch() at a system-call stop, which it describes too. */
struct __ptrace_syscall_info;
int regs_fetch_at_call(pid_t tid, struct regs *regs, struct __ptrace_syscall_info *info);

size_t regs_word_size(const struct regs *regs);

/* The system-call ABI that the code which the thread runs normally uses. */
enum proc_abi regs_usual_abi(const struct regs *regs);

uint64_t regs_get(const struct regs *regs, proc_reg_t which);

uint64_t regs_thread_pointer(const struct regs *regs);

/* Only for the tracer. Gives the low bytes of a register of the kind that passes a double. */
bool regs_fetch_float(pid_t tid, unsigned index, uint64_t *bits);

/* Moving the program counter also cancels the restart of an interrupted system call. */
void regs_set(struct regs *regs, proc_reg_t which, uint64_t value);

/* Whether the thread has itself asked for a trap after each instruction. */
bool regs_self_stepping(const struct regs *regs);

/* Returns the address of `size` bytes of stack that the thread's code is not using. */
uint64_t regs_scratch_addr(const struct regs *regs, size_t size);

/*
 * Whether we may run other code in the thread and then put it back. Not inside a restartable
 * sequence (rseq): the kernel would see another pc, and fail to abort the sequence.
 */
bool regs_may_redirect(pid_t tid);

/* Whether the processor checks each return against a copy that it made at the call. */
bool regs_have_shadow_stack(pid_t tid);

/* Convert to and from the public form, which has the registers by their DWARF numbers. */
void regs_export(const struct regs *regs, struct proc_regs *to);
void regs_import(struct regs *regs, const struct proc_regs *from);

/* Writes them as ptrace gives the set NT_PRSTATUS, and returns its size. */
size_t regs_export_set(const struct regs *regs, unsigned char bytes[sizeof(struct regs)]);

/* Describes a call at its first instruction, given at least a word from the top of its stack. */
void regs_call(const struct regs *regs, const unsigned char stack[CALL_STACK_SIZE],
	       struct proc_call *call);

#endif
