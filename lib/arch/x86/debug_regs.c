/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/debug_regs.h"

#include <sys/ptrace.h>

#include "arch/freestanding.h"
#include "arch/x86/eflags.h"

#define STATUS	6
#define CONTROL 7

/* In the control register. With its other bits at zero, an address is that of an instruction. */
#define ENABLED(index) (1UL << (2 * (index)))

/* Each register has four more: which accesses it watches, and how many bytes. */
#define CONDITION_SHIFT(index) (16 + 4 * (index))
#define WATCH_WRITES	       1U
#define WATCH_ACCESSES	       3U
#define MAX_WATCH_SIZE	       8

#define FIRED_BITS ((1UL << DEBUG_REG_COUNT) - 1)

static size_t user_offset(unsigned index)
{
	return offsetof(struct user, u_debugreg) + index * sizeof(unsigned long);
}

static int store(pid_t tid, unsigned index, uint64_t value)
{
	return (int)SYS(ptrace, PTRACE_POKEUSER, tid, user_offset(index), value);
}

size_t debug_regs_cover(uint64_t addr, size_t size, bool reads,
			struct debug_slot slots[DEBUG_REG_COUNT])
{
	size_t count = 0;
	for (; size > 0 && count < DEBUG_REG_COUNT; count++) {
		unsigned piece = MAX_WATCH_SIZE;
		while (piece > size || addr % piece != 0)
			piece /= 2;
		slots[count] = (struct debug_slot){ addr, piece, reads };
		addr += piece;
		size -= piece;
	}
	return size == 0 ? count : 0;
}

static unsigned long control_bits(unsigned index, struct debug_slot slot)
{
	static const uint8_t size_codes[] = { [1] = 0, [2] = 1, [4] = 3, [8] = 2 };
	unsigned long condition =
		(slot.reads ? WATCH_ACCESSES : WATCH_WRITES) | (unsigned)size_codes[slot.size] << 2;
	return ENABLED(index) | (slot.size != 0 ? condition << CONDITION_SHIFT(index) : 0);
}

struct debug_slot debug_regs_slot(const struct debug_regs *loaded, unsigned index)
{
	static const uint8_t sizes[] = { 1, 2, 8, 4 };
	if ((loaded->control & ENABLED(index)) == 0)
		return (struct debug_slot){ 0 };
	unsigned long condition = loaded->control >> CONDITION_SHIFT(index);
	return (struct debug_slot){ .addr = loaded->addrs[index],
				    .size = (condition & WATCH_WRITES) != 0
						    ? sizes[condition >> 2 & 3]
						    : 0,
				    .reads = (condition & WATCH_ACCESSES) == WATCH_ACCESSES };
}

static int store_control(pid_t tid, struct debug_regs *loaded, unsigned long control)
{
	int error = control != loaded->control ? store(tid, CONTROL, control) : 0;
	if (error == 0)
		loaded->control = control;
	return error;
}

/* The kernel checks a new address against the size that its register has so far. */
static int store_addr(pid_t tid, struct debug_regs *loaded, unsigned index, uint64_t addr)
{
	if (addr == loaded->addrs[index])
		return 0;
	int error = debug_regs_slot(loaded, index).size != 0 ? store_control(tid, loaded, 0) : 0;
	if (error == 0)
		error = store(tid, index, addr);
	if (error == 0)
		loaded->addrs[index] = addr;
	return error;
}

int debug_regs_load(pid_t tid, struct debug_regs *loaded,
		    const struct debug_slot slots[DEBUG_REG_COUNT])
{
	unsigned long control = 0;
	for (unsigned i = 0; i < DEBUG_REG_COUNT; i++) {
		if (slots[i].addr == 0)
			continue;
		int error = store_addr(tid, loaded, i, slots[i].addr);
		if (error < 0)
			return error;
		control |= control_bits(i, slots[i]);
	}
	return store_control(tid, loaded, control);
}

unsigned debug_regs_break_at(const struct debug_regs *loaded, uint64_t addr)
{
	unsigned set = 0;
	for (unsigned i = 0; i < DEBUG_REG_COUNT; i++) {
		struct debug_slot slot = debug_regs_slot(loaded, i);
		set |= (unsigned)(addr != 0 && slot.addr == addr && slot.size == 0) << i;
	}
	return set;
}

unsigned debug_regs_watching(const struct debug_regs *loaded)
{
	unsigned set = 0;
	for (unsigned i = 0; i < DEBUG_REG_COUNT; i++)
		set |= (unsigned)(debug_regs_slot(loaded, i).size != 0) << i;
	return set;
}

unsigned debug_regs_take_hits(pid_t tid)
{
	unsigned long status = 0;
	SYS(ptrace, PTRACE_PEEKUSER, tid, user_offset(STATUS), &status);
	if ((status & FIRED_BITS) != 0)
		store(tid, STATUS, 0);
	return status & FIRED_BITS;
}

void debug_regs_skip_hit(struct regs *regs, bool skip)
{
	regs->user.eflags = (regs->user.eflags & ~FLAG_RESUME) | (skip ? FLAG_RESUME : 0);
}
