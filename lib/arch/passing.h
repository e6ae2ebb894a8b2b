/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where a processor's C calling convention puts each argument, as a function's first instruction
 * finds it. A `struct passing` hands out the places from left to right.
 */
#ifndef ARCH_PASSING_H
#define ARCH_PASSING_H

#include "arch/arch.h"

struct passing_rules {
	const uint8_t *integer_registers; /* by their DWARF numbers */
	uint8_t integer_count;
	uint8_t float_count;
	uint8_t slot_size;  /* of an integer register, and of the least that is pushed */
	uint8_t first_slot; /* its offset from the stack pointer */

	/* The name of floating-point register 0 in `named_regs`, where the others follow it. */
	const char *first_float_name;
};

/* Set `arch`, which must have `calls`, and the rest to zero. */
struct passing {
	const struct arch *arch;
	unsigned integers; /* how many registers of each kind are taken */
	unsigned floats;
	uint64_t stack; /* how many bytes are */
};

/* These take the next place for a value of 1, 2, 4 or 8 bytes. */
struct operand passing_take_integer(struct passing *passing, unsigned size);
struct operand passing_take_float(struct passing *passing, unsigned size);

#endif
