/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What a rule is applied to: the registers of one frame, and the memory of its thread. One walk
 * owns both, so nothing here is locked. Targets have the host's byte order.
 */
#ifndef UNWIND_STATE_H
#define UNWIND_STATE_H

#include <string.h>

#include "arch/frame.h"
#include "base/macros.h"

/* A window on memory. Most reads fall within it, and then cost no call. */
struct unwind_memory {
	const unsigned char *bytes;
	uint64_t addr;
	size_t size;

	/* Tries to move the window over `size` bytes at `addr`; at most RULE_MAX_SAVED_SIZE. */
	void (*move)(struct unwind_memory *memory, uint64_t addr, size_t size);
};

struct unwind_state {
	const struct frame_abi *abi;
	struct unwind_memory *memory;
	uint64_t bias; /* of the object whose rule is applied */
	struct proc_regs regs;
	uint64_t cfa; /* of the frame that the last step tried to leave, or PROC_UNKNOWN */
};

enum step_result {
	STEP_DONE,
	STEP_OUTERMOST,
	STEP_NO_RULE, /* the rule is damaged, or needs a register whose value is lost */
	STEP_UNREADABLE
};

static inline bool memory_window_holds(const struct unwind_memory *memory, uint64_t addr,
				       size_t size)
{
	return fits(addr - memory->addr, size, memory->size);
}

/* Returns `size` bytes, which last until the next read; or NULL if they cannot be read. */
static inline const unsigned char *state_bytes(const struct unwind_state *state, uint64_t addr,
					       size_t size)
{
	struct unwind_memory *memory = state->memory;
	if (UNLIKELY(!memory_window_holds(memory, addr, size))) {
		memory->move(memory, addr, size);
		if (!memory_window_holds(memory, addr, size))
			return NULL;
	}
	return memory->bytes + (addr - memory->addr);
}

static inline uint64_t load_word(const unsigned char *bytes, size_t word_size)
{
	uint32_t narrow;
	uint64_t wide;
	return word_size == 4 ? *(uint32_t *)memcpy(&narrow, bytes, sizeof(narrow))
			      : *(uint64_t *)memcpy(&wide, bytes, sizeof(wide));
}

/* Cuts the result of a computation to the size of the target's registers. */
static inline uint64_t state_wrap(const struct unwind_state *state, uint64_t value)
{
	return state->abi->word_size == 4 ? (uint32_t)value : value;
}

static inline bool state_knows(const struct unwind_state *state, unsigned number)
{
	return (state->regs.known & REGISTER_BIT(number)) != 0;
}

/* Sets the pc and the stack pointer, both by name and under their DWARF numbers. */
static inline void state_set_pc_and_sp(struct unwind_state *state, uint64_t pc, uint64_t sp)
{
	const struct frame_abi *abi = state->abi;
	state->regs.pc = state->regs.dwarf[abi->pc] = pc;
	state->regs.sp = state->regs.dwarf[abi->sp] = sp;
	state->regs.known |= REGISTER_BIT(abi->pc) | REGISTER_BIT(abi->sp);
}

#endif
