/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/passing.h"

#include "base/macros.h"

static struct operand in_register(const struct arch *arch, enum operand_kind kind, unsigned number,
				  unsigned size)
{
	return (struct operand){ .kind = (uint8_t)kind,
				 .base = { .number = (uint8_t)number, .size = (uint8_t)size },
				 .word_size = (uint8_t)arch->word_size,
				 .size = (uint8_t)size };
}

static struct operand take_stack(struct passing *passing, unsigned size)
{
	const struct call_convention *calls = passing->arch->calls;
	uint8_t word_size = (uint8_t)passing->arch->word_size;
	uint64_t offset = calls->passing->first_slot + passing->stack;
	passing->stack += align_up(size, calls->passing->slot_size);
	return (struct operand){ .kind = OPERAND_MEMORY,
				 .constant = offset,
				 .base = { .number = (uint8_t)calls->sp, .size = word_size },
				 .word_size = word_size,
				 .size = (uint8_t)size };
}

struct operand passing_take_integer(struct passing *passing, unsigned size)
{
	const struct passing_rules *rules = passing->arch->calls->passing;
	if (passing->integers == rules->integer_count)
		return take_stack(passing, size);
	return in_register(passing->arch, OPERAND_SUM,
			   rules->integer_registers[passing->integers++], size);
}

struct operand passing_take_float(struct passing *passing, unsigned size)
{
	if (passing->floats == passing->arch->calls->passing->float_count)
		return take_stack(passing, size);
	return in_register(passing->arch, OPERAND_FLOAT_REGISTER, passing->floats++, size);
}
