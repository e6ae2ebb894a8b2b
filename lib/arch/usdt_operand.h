/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The arguments of a USDT note, such as "-4@%edi 8@16(%rsp)": a size and an assembler operand each.
 * The syntax is the assembler's, so each processor's table has its own parser.
 */
#ifndef ARCH_USDT_OPERAND_H
#define ARCH_USDT_OPERAND_H

#include <stddef.h>

#include "arch/operand.h"

/* An operand stands for the sum constant + symbol + base + index * scale. */
struct usdt_operand {
	uint64_t constant;
	const char *symbol; /* points into the note's text, and is not terminated; or NULL */
	size_t symbol_length;
	bool from_got; /* add the symbol's offset from the GOT, not its address */
	struct operand_register base;
	struct operand_register index;
	uint8_t scale;

	bool in_memory; /* the sum is the address of the value, and not the value */
	bool is_signed;
	uint8_t size; /* of the value: 1, 2, 4 or 8 */
};

#endif
