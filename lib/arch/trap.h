/* SPDX-License-Identifier: BSD-2-Clause */
/* The breakpoint instruction, and getting past the instruction that it replaced. */
#ifndef ARCH_TRAP_H
#define ARCH_TRAP_H

#include <signal.h>

#include "arch/regs.h"

/* int3. Being one byte, it can be written while threads run. */
#define TRAP_BYTE 0xcc

typedef uint8_t code_unit;
#define TRAP_INSTRUCTION TRAP_BYTE
#define TRAP_SIZE	 sizeof(code_unit)

/* How far past its trap the processor leaves a thread, and the si_code of that SIGTRAP. */
#define TRAP_ADVANCE 1
#define TRAP_SI_CODE SI_KERNEL

/* What follows a `ret` may belong to another function. */
#define RETURN_BYTE 0xc3

#define MAX_INSTRUCTION_SIZE 15

enum step_kind {
	STEP_DONE,	   /* it was carried out on the registers; the thread need not run */
	STEP_SINGLE,	   /* it takes one single step */
	STEP_REPEATED,	   /* it takes single steps until the program counter moves */
	STEP_PUSHES_FLAGS, /* it takes one, and leaves the mark of that step on the stack */
	STEP_UPROBE,	   /* it is a trap, so the kernel may run the real one */
	STEP_TRAPS,	   /* it raises a SIGTRAP that looks like that of a step */
	STEP_SYSCALL	   /* it enters the kernel, and may sleep there */
};

/* Says how to step the instruction at a stopped thread's pc. */
enum step_kind instruction_step_kind(const struct regs *regs,
				     const unsigned char code[MAX_INSTRUCTION_SIZE]);

/*
 * Carries out the instruction at a stopped thread's pc, if it is one of the few with which most
 * functions and probes begin. Otherwise it changes nothing, and says how to step it. `alone` says
 * that no other thread is running.
 */
enum step_kind instruction_emulate(pid_t tid, struct regs *regs,
				   const unsigned char code[MAX_INSTRUCTION_SIZE], bool alone);

/* Removes what single steps have left of themselves in a thread's registers and on its stack. */
void step_clean_up(pid_t tid, enum step_kind kind, const struct regs *before, struct regs *after);

/*
 * Whether code starts as it would under a kernel uprobe: with a trap, or with the call into which
 * Linux 6.18 and later turn a long nop. Only the file can tell whether it always did.
 */
bool may_be_uprobe(const unsigned char code[MAX_INSTRUCTION_SIZE]);

#endif
