/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/passing.h"

#include "arch/instruction.h"
#include "base/macros.h"

struct operand passing_in_register(const struct arch *arch, uint64_t number, unsigned size)
{
	const struct passing_rules *rules = arch->calls->passing;
	struct operand operand = { .word_size = (uint8_t)arch->word_size, .size = (uint8_t)size };
	if (number < rules->dwarf_general_count && size <= rules->slot_size) {
		operand.kind = OPERAND_SUM;
	} else if (number - rules->dwarf_first_float < rules->dwarf_float_count) {
		operand.kind = OPERAND_FLOAT_REGISTER;
		number -= rules->dwarf_first_float;
	} else {
		return (struct operand){ 0 };
	}
	operand.base =
		(struct operand_register){ .number = (uint8_t)number, .size = (uint8_t)size };
	return operand;
}

struct operand passing_on_stack(const struct arch *arch, uint64_t offset, unsigned size)
{
	uint8_t word_size = (uint8_t)arch->word_size;
	return (struct operand){ .kind = OPERAND_MEMORY,
				 .constant = arch->calls->passing->first_slot + offset,
				 .base = { .number = (uint8_t)arch->calls->sp, .size = word_size },
				 .word_size = word_size,
				 .size = (uint8_t)size };
}

static struct operand take_stack(struct passing *passing, unsigned size)
{
	uint64_t offset = passing->stack;
	passing->stack += align_up(size, passing->arch->calls->passing->slot_size);
	return passing_on_stack(passing->arch, offset, size);
}

struct operand passing_take_integer(struct passing *passing, unsigned size)
{
	const struct passing_rules *rules = passing->arch->calls->passing;
	if (passing->integers == rules->integer_count)
		return take_stack(passing, size);
	return passing_in_register(passing->arch, rules->integer_registers[passing->integers++],
				   size);
}

struct operand passing_take_float(struct passing *passing, unsigned size)
{
	const struct passing_rules *rules = passing->arch->calls->passing;
	if (passing->floats == rules->float_count)
		return take_stack(passing, size);
	return passing_in_register(passing->arch, rules->dwarf_first_float + passing->floats++,
				   size);
}

struct operand passing_take(struct passing *passing, struct shape shape)
{
	if (passing->is_lost || shape.kind == SHAPE_UNKNOWN || shape.kind == SHAPE_VOID)
		passing->is_lost = true;
	else if (shape.kind == SHAPE_BY_REFERENCE)
		passing_take_integer(passing, (unsigned)passing->arch->word_size);
	else if (!shape_is_simple(shape))
		passing->is_lost = !passing->arch->calls->passing->skip_argument(passing, shape);
	else if (shape.bytes[SCALAR_INTEGER] != 0)
		return passing_take_integer(passing, shape.size);
	else
		return passing_take_float(passing, shape.size);
	return (struct operand){ 0 };
}

void passing_take_result(struct passing *passing, struct shape shape)
{
	if (shape.kind == SHAPE_UNKNOWN || shape.kind == SHAPE_BY_REFERENCE)
		passing_take(passing, shape);
	else if (shape.kind != SHAPE_VOID && !shape_is_simple(shape))
		passing->is_lost = !passing->arch->calls->passing->skip_result(passing, shape);
}

/*
 * Position-independent i386 code gets the pc by a call that changes one register at most. It calls
 * the next instruction, or else a thunk, and then adds the distance to the GOT.
 */
static bool fetches_pc(const struct instruction *call, const struct instruction *next)
{
	return call->target == next->vaddr ||
	       (next->constant_kind == CONSTANT_ABSOLUTE && next->constant > UINT8_MAX &&
		next->outputs != 0 && next->inputs == next->outputs);
}

bool passing_is_refuted(const struct passing *passing, struct cursor code)
{
	const struct arch *arch = passing->arch;
	uint32_t unset = arch->calls->passing->other_inputs[passing->integers];
	struct instruction last = { .flow = FLOW_NEXT };
	while (unset != 0 && instruction_has_next(&last) && cursor_left(&code) > 0) {
		struct instruction next;
		if (arch->decode == NULL || arch->decode(code, code.position, &next) < 0 ||
		    (last.flow == FLOW_CALL && !fetches_pc(&last, &next)))
			return false;

		/* Such instructions as `or $-1, %eax` only seem to depend on what they overwrite.
		 */
		if (next.flow != FLOW_PADDING && next.flow != FLOW_CALL) {
			if (!next.may_copy_junk && (next.inputs & ~next.outputs & unset) != 0)
				return true;
			unset &= ~next.outputs;
		}
		cursor_bytes(&code, next.size);
		last = next;
	}
	return false;
}
