/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The arguments of a USDT note, such as "-4@%edi 8@16(%rsp)": a size and an assembler operand each.
 * The syntax is the assembler's, so each processor's table has its own parser.
 */
#ifndef ARCH_USDT_OPERAND_H
#define ARCH_USDT_OPERAND_H

#include <stddef.h>

#include "arch/operand.h"

/* What an operand takes from its symbol. */
enum symbol_use {
	SYMBOL_ADDRESS,
	SYMBOL_FROM_GOT,	    /* its offset from the GOT */
	SYMBOL_FROM_THREAD_POINTER, /* these two are offsets of a thread-local variable */
	SYMBOL_FROM_TLS_BLOCK
};

struct usdt_operand {
	struct operand value; /* its `constant` lacks the symbol */
	bool is_float;

	const char *symbol; /* points into the note's text, and is not terminated; or NULL */
	size_t symbol_length;
	enum symbol_use symbol_use;
};

/* A 64-bit argument of a 32-bit program may lie in two registers, of which the note names one. */
static inline bool usdt_operand_is_partial(const struct operand *operand)
{
	return operand->kind == OPERAND_SUM && operand->base.size != 0 &&
	       operand->base.size < operand->size;
}

#endif
