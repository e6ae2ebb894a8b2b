/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/conventions.h"

#include <string.h>

const struct unwind_rule *rule_from_layout(const struct frame_abi *abi,
					   const struct frame_layout *layout,
					   union rule_buffer *buffer)
{
	struct unwind_row row = {
		.kind = layout->kind,
		.return_register = layout->kind == FRAME_SIGNAL ? abi->pc : abi->return_register,

		/* A frame pointer does not tell where its function saved the other registers. */
		.preserved =
			layout->kind == FRAME_POINTER ? 0 : abi->preserved | layout->also_preserved,

		.cfa = { .kind = LOCATION_REGISTER,
			 .base = layout->base_register,
			 .offset = layout->offset + layout->count * abi->word_size },
	};
	for (size_t i = 0; i < layout->count; i++) {
		if (layout->saved[i] != NOT_A_REGISTER)
			row.registers[layout->saved[i]] = (struct row_location){
				.kind = LOCATION_SAVED,
				.offset = -((layout->count - i) * abi->word_size)
			};
	}
	if (layout->kind == FRAME_OUTERMOST)
		row.registers[abi->return_register].kind = LOCATION_UNDEFINED;
	rule_from_row(abi, &row, buffer); /* a layout always fits */
	return &buffer->rule;
}

uint64_t nearby_code_init(struct nearby_code *nearby, uint64_t pc, uint64_t start, uint64_t end)
{
	nearby->pc_offset = MIN(pc - start, FRAME_PATTERN_REACH);
	nearby->size = nearby->pc_offset + MIN(end - pc, FRAME_PATTERN_REACH);
	return pc - nearby->pc_offset;
}

static bool matches_at(const struct nearby_code *nearby, size_t offset,
		       const struct frame_pattern *pattern)
{
	if (!fits(offset, pattern->size, nearby->size))
		return false;
	for (size_t i = 0; i < pattern->size; i++) {
		if (pattern->code[i] != '?' &&
		    (unsigned char)pattern->code[i] != nearby->bytes[offset + i])
			return false;
	}
	return true;
}

static bool matches(const struct nearby_code *nearby, const struct frame_pattern *pattern,
		    bool is_return)
{
	if (is_return && pattern->layout.kind != FRAME_SIGNAL &&
	    pattern->layout.kind != FRAME_OUTERMOST)
		return false;
	if (nearby->pc_offset < pattern->min_pc_offset)
		return false;
	const unsigned char *pc = nearby->bytes + nearby->pc_offset;
	const unsigned char *end =
		nearby->bytes + MIN(nearby->pc_offset - pattern->min_pc_offset + 1, nearby->size);
	for (const unsigned char *start = pc - MIN(pattern->max_pc_offset, nearby->pc_offset);
	     start < end && (start = memchr(start, pattern->code[0], (size_t)(end - start)));
	     start++)
		if (matches_at(nearby, (size_t)(start - nearby->bytes), pattern))
			return true;
	return false;
}

const struct frame_layout *nearby_code_match(const struct nearby_code *nearby,
					     const struct frame_abi *abi, bool is_return)
{
	for (size_t i = 0; i < abi->pattern_count; i++)
		if (matches(nearby, &abi->patterns[i], is_return))
			return &abi->patterns[i].layout;
	return NULL;
}

const struct unwind_rule *rule_at_depth(const struct frame_abi *abi, enum frame_kind kind,
					uint64_t depth, union rule_buffer *buffer)
{
	struct frame_layout layout = abi->at_entry;
	layout.kind = kind;
	layout.offset = (unsigned)depth;
	return rule_from_layout(abi, &layout, buffer);
}

bool nearby_code_decode(const struct nearby_code *nearby, const struct frame_abi *abi,
			uint64_t offset, struct instruction *decoded)
{
	if (offset >= nearby->size)
		return false;
	struct cursor code = { .bytes = nearby->bytes + offset, .size = nearby->size - offset };
	return abi->decode(code, offset, decoded) == 0 && decoded->flow != FLOW_UNKNOWN;
}
