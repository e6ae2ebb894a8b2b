/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where a processor's C calling convention puts each argument, as a function's first instruction
 * finds it. A `struct passing` hands out the places from left to right.
 */
#ifndef ARCH_PASSING_H
#define ARCH_PASSING_H

#include "arch/arch.h"
#include "arch/shape.h"

/* Set `arch`, which must have `calls`, and the rest to zero. */
struct passing {
	const struct arch *arch;
	unsigned integers; /* how many registers of each kind are taken */
	unsigned floats;
	uint64_t stack; /* how many bytes are */
	bool is_lost;	/* there is no telling where any further argument lies */
};

struct passing_rules {
	const uint8_t *integer_registers; /* by their DWARF numbers */
	uint8_t integer_count;
	uint8_t float_count;
	uint8_t slot_size;  /* of an integer register, and of the least that is pushed */
	uint8_t first_slot; /* its offset from the stack pointer */

	/*
	 * These take the places of a value that is not simple, and of the address of a result. Its
	 * shape is known, and not by reference. They return false if compilers or their options
	 * differ.
	 */
	bool (*skip_argument)(struct passing *passing, struct shape shape);
	bool (*skip_result)(struct passing *passing, struct shape shape);

	/* General registers have the DWARF numbers from 0, and floating-point ones from the second.
	 */
	uint8_t dwarf_general_count;
	uint8_t dwarf_first_float;
	uint8_t dwarf_float_count;
	const char *first_float_name; /* in `named_regs`, where the others follow it */

	/*
	 * The other conventions that an attribute can choose. `other_inputs[N]` has the registers,
	 * as in `struct instruction`, that only those would fill if N integer registers are taken.
	 */
	const uint32_t *other_inputs;
	uint8_t other_spill_size; /* the first stack slots, where a callee may save its registers */
	bool gcc_varies_locals;	  /* GCC chooses one itself for a static function */
};

/* These take the next place for a value of 1, 2, 4 or 8 bytes. */
struct operand passing_take_integer(struct passing *passing, unsigned size);
struct operand passing_take_float(struct passing *passing, unsigned size);

/* Takes the places of any value. Only one of a simple shape gets an operand that is known. */
struct operand passing_take(struct passing *passing, struct shape shape);

/* Call it before the first argument. */
void passing_take_result(struct passing *passing, struct shape shape);

/* The operand of `size` bytes in a register, by its DWARF number; or an unknown one. */
struct operand passing_in_register(const struct arch *arch, uint64_t number, unsigned size);

/* The operand of `size` bytes at an offset from the first stack slot. */
struct operand passing_on_stack(const struct arch *arch, uint64_t offset, unsigned size);

/* Whether a function that starts with `code` reads a register that only other conventions fill. */
bool passing_is_refuted(const struct passing *passing, struct cursor code);

#endif
