/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A thread's general registers, and the C calling convention. A 64-bit tracer sees the 64-bit
 * layout whatever the target is; the code segment tells the two apart.
 */
#ifndef ARCH_REGS_H
#define ARCH_REGS_H

#include <libproc_ext.h>
#include <sys/user.h>

#define FLAG_TRAP   0x100ULL
#define FLAG_RESUME 0x10000ULL

struct regs {
	struct user_regs_struct user;
	bool in_i386_call; /* 64-bit code can make one too, with `int $0x80` */
};

/* Only the tracer may call these two. They give 0 or a negative errno. */
int regs_fetch(pid_t tid, struct regs *regs);
int regs_store(pid_t tid, const struct regs *regs);

size_t regs_word_size(const struct regs *regs);

uint64_t regs_get(const struct regs *regs, proc_reg_t which);

/* Moving the program counter also cancels the restart of an interrupted system call. */
void regs_set(struct regs *regs, proc_reg_t which, uint64_t value);

/* Whether the thread has itself asked for a trap after each instruction. */
bool regs_self_stepping(const struct regs *regs);

/* Gives room on the stack that the thread's code is not using. */
uint64_t regs_scratch_addr(const struct regs *regs, size_t size);

/* False in a restartable sequence, which the kernel would not abort if the pc were elsewhere. */
bool regs_may_redirect(pid_t tid);

void regs_export(const struct regs *regs, struct proc_regs *to);
void regs_import(struct regs *regs, const struct proc_regs *from);

/* The most that regs_call() needs of the stack. */
#define CALL_STACK_SIZE 28

/* Describes a call at its first instruction, given at least a word from the top of its stack. */
void regs_call(const struct regs *regs, const unsigned char stack[CALL_STACK_SIZE],
	       struct proc_call *call);

#endif
