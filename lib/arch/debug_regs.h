/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Breakpoints and watchpoints in the processor's debug registers. They change no code, so they work
 * where a kernel uprobe has taken the instruction. Each thread has its own, and starts with none.
 * The kernel clears them at an exec, but not when the tracer leaves. Only the tracer may call these
 * functions.
 */
#ifndef ARCH_DEBUG_REGS_H
#define ARCH_DEBUG_REGS_H

#include "arch/regs.h"

/* What one register does. An address of 0 is nothing, and a size of 0 a breakpoint. */
struct debug_slot {
	uint64_t addr;
	unsigned size;
	bool reads; /* a watchpoint fires for them too */
};

/* Gives the slots that watch exactly this memory, and their count; 0 if there are too few. */
size_t debug_regs_cover(uint64_t addr, size_t size, bool reads,
			struct debug_slot slots[DEBUG_REG_COUNT]);

/* Sets all the registers of a stopped thread. Gives 0 or a negative errno. */
int debug_regs_load(pid_t tid, struct debug_regs *loaded,
		    const struct debug_slot slots[DEBUG_REG_COUNT]);

struct debug_slot debug_regs_slot(const struct debug_regs *loaded, unsigned index);

/* These give a set of registers, with a bit for each. */
unsigned debug_regs_break_at(const struct debug_regs *loaded, uint64_t addr);
unsigned debug_regs_watching(const struct debug_regs *loaded);
unsigned debug_regs_take_hits(pid_t tid); /* those that have fired since the last call */

/*
 * A breakpoint fires before its instruction runs. With `skip`, the instruction at the pc will
 * run without firing it again.
 */
void debug_regs_skip_hit(struct regs *regs, bool skip);

#endif
