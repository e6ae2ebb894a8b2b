/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/debug_regs.h"

#include <sys/ptrace.h>

#include "arch/freestanding.h"
#include "arch/x86/eflags.h"

#define STATUS	6
#define CONTROL 7

/* In the control register. With its other bits at zero, an address is that of an instruction. */
#define ENABLED(index) (1UL << (2 * (index)))

#define FIRED_BITS ((1UL << DEBUG_REG_COUNT) - 1)

static size_t user_offset(unsigned index)
{
	return offsetof(struct user, u_debugreg) + index * sizeof(unsigned long);
}

static int store(pid_t tid, unsigned index, uint64_t value)
{
	return (int)SYS(ptrace, PTRACE_POKEUSER, tid, user_offset(index), value);
}

int debug_regs_load(pid_t tid, struct debug_regs *loaded, const uint64_t addrs[DEBUG_REG_COUNT])
{
	unsigned long control = 0;
	for (unsigned i = 0; i < DEBUG_REG_COUNT; i++) {
		if (addrs[i] == 0)
			continue;
		int error = addrs[i] != loaded->addrs[i] ? store(tid, i, addrs[i]) : 0;
		if (error < 0)
			return error;
		loaded->addrs[i] = addrs[i];
		control |= ENABLED(i);
	}

	int error = control != loaded->control ? store(tid, CONTROL, control) : 0;
	if (error == 0)
		loaded->control = control;
	return error;
}

bool debug_regs_break_at(const struct debug_regs *loaded, uint64_t addr)
{
	for (unsigned i = 0; i < DEBUG_REG_COUNT; i++)
		if (loaded->addrs[i] == addr && (loaded->control & ENABLED(i)) != 0)
			return true;
	return false;
}

bool debug_regs_take_hit(pid_t tid)
{
	unsigned long status = 0;
	SYS(ptrace, PTRACE_PEEKUSER, tid, user_offset(STATUS), &status);
	if ((status & FIRED_BITS) == 0)
		return false;
	store(tid, STATUS, 0);
	return true;
}

void debug_regs_skip_hit(struct regs *regs, bool skip)
{
	regs->user.eflags = (regs->user.eflags & ~FLAG_RESUME) | (skip ? FLAG_RESUME : 0);
}
