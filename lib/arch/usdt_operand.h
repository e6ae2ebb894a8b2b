/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The arguments of a USDT note, such as "-4@%edi 8@16(%rsp)": a size and an assembler operand each.
 * It knows x86-64 and i386.
 */
#ifndef ARCH_USDT_OPERAND_H
#define ARCH_USDT_OPERAND_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A register, or a part of one. */
struct operand_register {
	uint8_t number; /* DWARF's */
	uint8_t size;	/* in bytes; 0 if the operand has no such register */
	uint8_t shift;	/* in bits */
};

/* Its sum is constant + symbol + base + index * scale. */
struct usdt_operand {
	uint64_t constant;
	const char *symbol; /* in the text, and not terminated; or NULL */
	size_t symbol_length;
	bool from_got; /* the symbol counts as its distance from the GOT */
	struct operand_register base;
	struct operand_register index;
	uint8_t scale;

	bool in_memory; /* the sum is the address of the value, and not the value */
	bool is_signed;
	uint8_t size; /* of the value: 1, 2, 4 or 8 */
};

/* Reads one argument, and moves `*text` past it in any case. Gives 1, 0 at the end, or -EINVAL. */
int usdt_operand_parse(const char **text, size_t word_size, struct usdt_operand *operand);

#endif
