/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/rule.h"

#include <string.h>

/* On a 32-bit processor, offsets wrap around at 32 bits. */
static int64_t signed_offset(const struct frame_abi *abi, const struct row_location *location)
{
	return abi->word_size == 4 ? (int32_t)location->offset : (int64_t)location->offset;
}

/*
 * Compilers do not describe the pops of an epilogue, so a register still counts as saved in a slot
 * that now lies below the stack pointer. A copy of the stack does not have that slot, and beyond
 * the red zone a signal frame may have overwritten it.
 */
static enum location_kind kind_of_saved(const struct frame_abi *abi, const struct unwind_row *row,
					unsigned number)
{
	const struct row_location *location = &row->registers[number];
	int64_t from_sp = (int64_t)(row->cfa.offset + location->offset);
	bool is_popped = location->was_pushed && row->cfa.kind == LOCATION_REGISTER &&
			 row->cfa.base == abi->sp && from_sp < 0;

	/* A return address may be popped too, but not into the pc. */
	if (!is_popped || number == abi->pc)
		return LOCATION_SAVED;
	return from_sp < -(int64_t)abi->red_zone_size ? LOCATION_SAME : LOCATION_POPPED;
}

static enum location_kind effective_kind(const struct frame_abi *abi, const struct unwind_row *row,
					 unsigned number)
{
	const struct row_location *location = &row->registers[number];
	switch (location->kind) {
	case LOCATION_UNSPECIFIED:
		return (row->preserved & REGISTER_BIT(number)) != 0 ? LOCATION_SAME
								    : LOCATION_UNDEFINED;
	case LOCATION_SAVED:
		return kind_of_saved(abi, row, number);
	case LOCATION_CFA_OFFSET:
		/* Go spells out the default, that the caller's stack pointer is the CFA. */
		return number == abi->sp && location->offset == 0 ? LOCATION_UNDEFINED
								  : LOCATION_CFA_OFFSET;
	case LOCATION_REGISTER:
		return location->base < abi->registers ? LOCATION_REGISTER : LOCATION_UNDEFINED;
	default:
		return location->kind;
	}
}

/* Sorts the registers into the unchanged, the lost, and those that the rule has to list. */
static void list_registers(const struct frame_abi *abi, const struct unwind_row *row,
			   struct unwind_rule *rule)
{
	for (unsigned number = 0; number < abi->registers; number++) {
		enum location_kind kind = effective_kind(abi, row, number);
		if (kind == LOCATION_SAME && number != abi->sp && number != abi->pc)
			rule->unchanged |= REGISTER_BIT(number);
		else if (kind != LOCATION_SAME && kind != LOCATION_UNDEFINED)
			rule->registers[rule->count++] =
				(struct rule_location){ .number = (uint8_t)number,
							.kind = (uint8_t)kind };
	}
	rule->size = (uint16_t)(sizeof(*rule) + rule->count * sizeof(*rule->registers));
}

static bool append_expression(union rule_buffer *buffer, const struct row_location *from,
			      struct rule_location *to)
{
	size_t start = buffer->rule.size;
	size_t padded_size = align_up(from->expression_size, sizeof(uint64_t));
	if (from->expression_size > UINT8_MAX || !fits(start, padded_size, RULE_MAX_SIZE))
		return false;

	memset(buffer->bytes + start, 0, padded_size);
	memcpy(buffer->bytes + start, from->expression, from->expression_size);
	to->offset = (int32_t)start;
	to->expression_size = (uint8_t)from->expression_size;
	buffer->rule.size = (uint16_t)(start + padded_size);
	return true;
}

static bool pack_operands(const struct frame_abi *abi, union rule_buffer *buffer,
			  const struct row_location *from, struct rule_location *to)
{
	if (to->kind == LOCATION_EXPRESSION || to->kind == LOCATION_SAVED_AT_EXPRESSION)
		return append_expression(buffer, from, to);
	to->base = (uint8_t)from->base;
	to->offset = (int32_t)from->offset;
	return to->offset == signed_offset(abi, from);
}

static bool lists(const struct unwind_rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->count; i++)
		if (rule->registers[i].number == number)
			return true;
	return false;
}

/* Returns 0 unless the rule is simple; see `saved_size`. */
static uint16_t saved_size_of(const struct frame_abi *abi, const struct unwind_rule *rule)
{
	if (rule->cfa.kind != LOCATION_REGISTER || !lists(rule, rule->return_register) ||
	    lists(rule, abi->sp))
		return 0;

	int64_t size = 0;
	for (size_t i = 0; i < rule->count; i++) {
		const struct rule_location *location = &rule->registers[i];
		int64_t depth = -(int64_t)location->offset;
		if (location->kind != LOCATION_SAVED || depth < (int64_t)abi->word_size ||
		    depth > (int64_t)RULE_MAX_SAVED_SIZE)
			return 0;
		size = MAX(size, depth);
	}
	return (uint16_t)size;
}

static bool has_cfa(const struct frame_abi *abi, const struct unwind_row *row)
{
	return row->cfa.kind == LOCATION_EXPRESSION ||
	       (row->cfa.kind == LOCATION_REGISTER && row->cfa.base < abi->registers);
}

bool rule_from_row(const struct frame_abi *abi, const struct unwind_row *row,
		   union rule_buffer *buffer)
{
	if (!has_cfa(abi, row) || row->return_register >= abi->registers)
		return false;

	/* Only an explicit DW_CFA_undefined marks the outermost frame. */
	bool is_outermost = row->registers[row->return_register].kind == LOCATION_UNDEFINED;
	struct unwind_rule *rule = &buffer->rule;
	*rule = (struct unwind_rule){ .kind = (uint8_t)(is_outermost ? FRAME_OUTERMOST : row->kind),
				      .return_register = (uint8_t)row->return_register,
				      .cfa.kind = (uint8_t)row->cfa.kind };
	list_registers(abi, row, rule);

	bool packed = pack_operands(abi, buffer, &row->cfa, &rule->cfa);
	for (struct rule_location *to = rule->registers; to < rule->registers + rule->count; to++)
		packed &= pack_operands(abi, buffer, &row->registers[to->number], to);
	rule->saved_size = saved_size_of(abi, rule);
	return packed && (is_outermost || lists(rule, rule->return_register) ||
			  (rule->unchanged & REGISTER_BIT(rule->return_register)) != 0);
}
