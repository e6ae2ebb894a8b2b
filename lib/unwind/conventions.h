/* SPDX-License-Identifier: BSD-2-Clause */
/* Rules for code that has no unwind data, from the conventions that arch/frame.h describes. */
#ifndef UNWIND_CONVENTIONS_H
#define UNWIND_CONVENTIONS_H

#include "arch/instruction.h"
#include "unwind/rule.h"

/* Builds the rule in `buffer`, and returns it. */
const struct unwind_rule *rule_from_layout(const struct frame_abi *abi,
					   const struct frame_layout *layout,
					   union rule_buffer *buffer);

/* The same for a function that has taken `depth` bytes of stack, and has changed no register. */
const struct unwind_rule *rule_at_depth(const struct frame_abi *abi, enum frame_kind kind,
					uint64_t depth, union rule_buffer *buffer);

/* The machine code around a pc. */
struct nearby_code {
	unsigned char bytes[2 * FRAME_PATTERN_REACH];
	size_t size;
	size_t pc_offset;
};

/* Sizes `nearby` for code that spans [start, end), and returns the address to fill it from. */
uint64_t nearby_code_init(struct nearby_code *nearby, uint64_t pc, uint64_t start, uint64_t end);

/* Returns the layout of the pattern that the pc is in, or NULL. */
const struct frame_layout *nearby_code_match(const struct nearby_code *nearby,
					     const struct frame_abi *abi, bool is_return);

/* Decodes an instruction. Offsets into `bytes` stand for its address and its target. */
bool nearby_code_decode(const struct nearby_code *nearby, const struct frame_abi *abi,
			uint64_t offset, struct instruction *decoded);

#endif
