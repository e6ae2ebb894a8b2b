/* SPDX-License-Identifier: BSD-2-Clause */
/* The breakpoint instruction, and getting past the instruction that it replaced. */
#ifndef ARCH_TRAP_H
#define ARCH_TRAP_H

#include <signal.h>

#include "arch/regs.h"

/* A trap is one aligned unit of code, so it can be written while threads run. */
#define TRAP_SIZE sizeof(code_unit)

/* How a thread gets past an instruction. */
enum step_kind {
	STEP_DONE,	  /* it was emulated on the registers; the thread need not run */
	STEP_SINGLE,	  /* one single step */
	STEP_REPEATED,	  /* single steps until the program counter moves */
	STEP_SAVES_FLAGS, /* one single step, whose flag it saves; see step_clean_up() */
	STEP_LOADS_FLAGS, /* one single step, which may set that flag for the program */
	STEP_UPROBE,	  /* it is a uprobe's trap, so the kernel may run the real instruction */
	STEP_TRAPS,	  /* it raises a SIGTRAP that looks like that of a step */
	STEP_SYSCALL	  /* it enters the kernel, and may sleep there */
};

/* Says how to step the instruction at a stopped thread's pc. */
enum step_kind instruction_step_kind(const struct regs *regs,
				     const unsigned char code[MAX_INSTRUCTION_SIZE]);

/* How much of a thread's memory an emulation may read and write in its place. */
enum emulation_reach {
	REACH_REGISTERS, /* none, as a watchpoint would miss the access */
	REACH_STACK,
	REACH_DATA /* an object's data too, as no other thread is running */
};

/*
 * Carries out the instruction at a stopped thread's pc, if it is one of the few with which most
 * functions and probes begin. Otherwise it changes nothing, and says how to step it.
 */
enum step_kind instruction_emulate(pid_t tid, struct regs *regs,
				   const unsigned char code[MAX_INSTRUCTION_SIZE],
				   enum emulation_reach reach);

/* Removes what single steps have left of themselves in a thread's registers and on its stack. */
void step_clean_up(pid_t tid, enum step_kind kind, const struct regs *before, struct regs *after);

/*
 * Whether code starts as it would under a kernel uprobe: with a trap, or with a call that the
 * kernel has patched in. Only the file can tell whether the code was always so.
 */
bool may_be_uprobe(const unsigned char code[MAX_INSTRUCTION_SIZE]);

/* Whether a unit that looks like a trap is likely the end of a constant, given those before it. */
bool trap_may_end_constant(const code_unit *before, size_t count);

#endif
