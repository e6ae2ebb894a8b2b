/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Breakpoints in the processor's debug registers. They change no code, so they work where a kernel
 * uprobe has taken the instruction. Each thread has its own, and starts with none. The kernel
 * clears them at an exec, but not when the tracer leaves. Only the tracer may call these functions.
 */
#ifndef ARCH_DEBUG_REGS_H
#define ARCH_DEBUG_REGS_H

#include "arch/regs.h"

/* Makes a stopped thread break at `addrs`, where 0 is none. Gives 0 or a negative errno. */
int debug_regs_load(pid_t tid, struct debug_regs *loaded, const uint64_t addrs[DEBUG_REG_COUNT]);

bool debug_regs_break_at(const struct debug_regs *loaded, uint64_t addr);

/* Whether one of the thread's debug registers has fired since the last call. */
bool debug_regs_take_hit(pid_t tid);

/*
 * A debug register fires before its instruction runs. With `skip`, the instruction at the pc will
 * run without firing it again.
 */
void debug_regs_skip_hit(struct regs *regs, bool skip);

#endif
