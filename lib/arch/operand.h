/* SPDX-License-Identifier: BSD-2-Clause */
/* Where a value lies in a thread that is at a probe: an argument of a function or of a USDT note.
 */
#ifndef ARCH_OPERAND_H
#define ARCH_OPERAND_H

#include <stdbool.h>
#include <stdint.h>

/* A register, or a part of one. */
struct operand_register {
	uint8_t number; /* DWARF's */
	uint8_t size;	/* in bytes; 0 if the operand has no such register */
	uint8_t shift;	/* in bits */
};

enum operand_kind {
	OPERAND_UNKNOWN,       /* the value cannot be had */
	OPERAND_SUM,	       /* it is the sum */
	OPERAND_MEMORY,	       /* it lies at the sum, once that is cut to `word_size` */
	OPERAND_FLOAT_REGISTER /* it is the low end of the floating-point register `base` */
};

/* The sum is constant + base + index * scale, and perhaps the thread pointer. It has no padding. */
struct operand {
	uint64_t constant;
	struct operand_register base;
	struct operand_register index;
	uint8_t scale;
	bool adds_thread_pointer;

	uint8_t kind;	   /* enum operand_kind */
	uint8_t word_size; /* of the process */
	uint8_t size;	   /* of the value: 1, 2, 4 or 8 */
	bool is_signed;	   /* it is sign-extended from that size, not zero-extended */
	uint32_t unused;
};

static inline uint64_t low_bytes(uint64_t value, unsigned size)
{
	return size < sizeof(value) ? value & ((UINT64_C(1) << 8 * size) - 1) : value;
}

static inline uint64_t operand_register_value(struct operand_register reg, const uint64_t *dwarf)
{
	return low_bytes(dwarf[reg.number] >> reg.shift, reg.size);
}

/* `dwarf` has the registers by their numbers. */
static inline uint64_t operand_sum(const struct operand *operand, const uint64_t *dwarf,
				   uint64_t thread_pointer)
{
	uint64_t sum = operand->constant + operand_register_value(operand->base, dwarf) +
		       operand_register_value(operand->index, dwarf) * operand->scale +
		       (operand->adds_thread_pointer ? thread_pointer : 0);
	return operand->kind == OPERAND_MEMORY ? low_bytes(sum, operand->word_size) : sum;
}

static inline uint64_t operand_extend(const struct operand *operand, uint64_t value)
{
	uint64_t sign = operand->is_signed ? low_bytes(UINT64_MAX, operand->size) / 2 + 1 : 0;
	return (low_bytes(value, operand->size) ^ sign) - sign;
}

#endif
