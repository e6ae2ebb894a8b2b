/* SPDX-License-Identifier: BSD-2-Clause */
/* How the System V ABIs of x86-64 and i386 pass arguments. x32 follows x86-64. */
#include "arch/passing.h"

#include "arch/x86/dwarf_regs.h"
#include "arch/x86/x86.h"
#include "base/macros.h"

/* A register as `struct instruction` has it */
#define USES(number) (1U << (number))

#define XMM_SIZE 16

static const uint8_t integer_registers[] = { RDI, RSI, RDX, RCX, R8, R9 };

/* ms_abi passes in rcx, rdx, r8 and r9. The others betray a parameter that we know nothing of. */
static const uint32_t untaken_inputs[ARRAY_LEN(integer_registers) + 1] = {
	USES(RDI) | USES(RSI) | USES(RDX) | USES(RCX) | USES(R8) | USES(R9),
	USES(RSI) | USES(RDX) | USES(RCX) | USES(R8) | USES(R9),
	USES(RDX) | USES(RCX) | USES(R8) | USES(R9),
	USES(RCX) | USES(R8) | USES(R9),
	USES(R8) | USES(R9),
	USES(R9),
};

/* regparm, fastcall and thiscall */
static const uint32_t regparm_inputs[] = { USES(EAX) | USES(ECX) | USES(EDX) };

/* The ABI's classification of a value: the registers that its halves of 8 bytes need. */
struct classes {
	unsigned integers;
	unsigned floats;
	bool in_memory;
};

/*
 * Fails for a vector whose place depends on -mavx, and for a half without members. That may hold
 * a bit-field with no name, which debug data omits and compilers treat differently.
 */
static bool classify(struct shape shape, struct classes *classes)
{
	*classes = (struct classes){ .in_memory = shape.size > XMM_SIZE || shape.is_packed ||
						  shape.bytes[SCALAR_LONG_DOUBLE] != 0 };
	if (shape.alignment > XMM_SIZE || (shape.is_packed && shape.alignment == XMM_SIZE))
		return false;

	for (unsigned offset = 0; !classes->in_memory && offset < shape.size; offset += 8) {
		unsigned half = 0xffU << offset;
		if (shape.bytes[SCALAR_INTEGER] & half)
			classes->integers++;
		else if (shape.bytes[SCALAR_FLOAT] & half)
			classes->floats++;
		else if (shape.bytes[SCALAR_VECTOR] & half)
			classes->floats = MAX(classes->floats, 1); /* both share a register */
		else
			return shape.size == 1; /* an empty class of C++ takes no place */
	}
	return true;
}

static bool skip_argument_64(struct passing *passing, struct shape shape)
{
	struct classes classes;
	if (!classify(shape, &classes))
		return false;
	if (!classes.in_memory &&
	    passing->integers + classes.integers <= x86_64_passing.integer_count &&
	    passing->floats + classes.floats <= x86_64_passing.float_count) {
		passing->integers += classes.integers;
		passing->floats += classes.floats;
		return true;
	}

	/* Before version 18, clang splits an __int128 that does not fit, and aligns it to 8 bytes.
	 */
	passing->stack = align_up(passing->stack, shape.alignment) + align_up(shape.size, 8);
	return shape.kind != SHAPE_SCALAR || classes.integers == 0;
}

static bool skip_result_64(struct passing *passing, struct shape shape)
{
	struct classes classes;
	if (!classify(shape, &classes))
		return false;

	bool only_x87 = shape.bytes[SCALAR_LONG_DOUBLE] == UINT16_MAX &&
			(shape.bytes[SCALAR_INTEGER] | shape.bytes[SCALAR_FLOAT] |
			 shape.bytes[SCALAR_VECTOR]) == 0;
	bool in_x87 = only_x87 && (shape.size == XMM_SIZE || shape.kind == SHAPE_COMPLEX);
	if (classes.in_memory && !in_x87)
		passing->integers++;
	return true;
}

const struct passing_rules x86_64_passing = {
	.integer_registers = integer_registers,
	.integer_count = ARRAY_LEN(integer_registers),
	.float_count = 8,
	.slot_size = 8,
	.first_slot = 8,
	.skip_argument = skip_argument_64,
	.skip_result = skip_result_64,

	.dwarf_general_count = RIP,
	.dwarf_first_float = 17,
	.dwarf_float_count = 16,
	.first_float_name = "xmm0",

	.other_inputs = untaken_inputs,
	.other_spill_size = 32,
};

/* The places of vectors depend on -msse and -mmmx, and compilers differ on empty classes. */
static bool skip_argument_32(struct passing *passing, struct shape shape)
{
	passing->stack += align_up(shape.size, 4);
	bool is_empty = (shape.bytes[SCALAR_INTEGER] | shape.bytes[SCALAR_FLOAT] |
			 shape.bytes[SCALAR_LONG_DOUBLE]) == 0;
	return shape.alignment < XMM_SIZE && (!is_empty || shape.size == 0);
}

static bool skip_result_32(struct passing *passing, struct shape shape)
{
	if (shape.kind == SHAPE_AGGREGATE || (shape.kind == SHAPE_COMPLEX && shape.size > 8))
		passing->stack += 4;
	return shape.kind != SHAPE_SCALAR || shape.bytes[SCALAR_LONG_DOUBLE] != 0;
}

const struct passing_rules i386_passing = {
	.slot_size = 4,
	.first_slot = 4,
	.skip_argument = skip_argument_32,
	.skip_result = skip_result_32,

	.dwarf_general_count = EIP,
	.dwarf_first_float = 21,
	.dwarf_float_count = 8,
	.first_float_name = "xmm0",

	.other_inputs = regparm_inputs,
	.gcc_varies_locals = true,
};
