/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/x86/fpu.h"

#include <string.h>

#define STACK_SIZE   8
#define TOP_SHIFT    11 /* in the status word */
#define OPCODE_MASK  0x7ffU
#define MAX_EXPONENT 0x7fff

enum tag {
	TAG_VALID,
	TAG_ZERO,
	TAG_SPECIAL, /* not a number, infinite, denormal or of an unsupported format */
	TAG_EMPTY
};

static enum tag classify(const unsigned char *value)
{
	uint64_t significand;
	uint16_t exponent;
	memcpy(&significand, value, sizeof(significand));
	memcpy(&exponent, value + sizeof(significand), sizeof(exponent));
	exponent &= MAX_EXPONENT;

	if (exponent == 0)
		return significand == 0 ? TAG_ZERO : TAG_SPECIAL;
	bool has_integer_bit = significand >> 63 != 0;
	return exponent != MAX_EXPONENT && has_integer_bit ? TAG_VALID : TAG_SPECIAL;
}

static uint32_t expand_tags(const struct fxsave *image)
{
	unsigned top = image->status >> TOP_SHIFT;
	uint32_t tags = 0;
	for (unsigned i = 0; i < STACK_SIZE; i++) {
		bool in_use = (image->in_use >> i & 1) != 0;
		enum tag tag = in_use ? classify(image->st[(i - top) % STACK_SIZE]) : TAG_EMPTY;
		tags |= (uint32_t)tag << 2 * i;
	}
	return tags;
}

static uint16_t shorten_tags(uint32_t tags)
{
	unsigned in_use = 0;
	for (unsigned i = 0; i < STACK_SIZE; i++)
		if ((tags >> 2 * i & TAG_EMPTY) != TAG_EMPTY)
			in_use |= 1U << i;
	return (uint16_t)in_use;
}

int fpu_load(const struct register_bank *bank, const struct regset_access *sets, void *bytes)
{
	struct fpu fpu;
	int error = fxsave_load(sets, bank->id, &fpu.image);
	if (error < 0)
		return error;
	fpu.control = fpu.image.control;
	fpu.status = fpu.image.status;
	fpu.tags = expand_tags(&fpu.image);
	fpu.opcode = fpu.image.opcode & OPCODE_MASK;
	memcpy(bytes, &fpu, sizeof(fpu));
	return 0;
}

int fpu_store(const struct register_bank *bank, const struct regset_access *sets, const void *bytes)
{
	struct fpu fpu;
	memcpy(&fpu, bytes, sizeof(fpu));
	fpu.image.control = (uint16_t)fpu.control;
	fpu.image.status = (uint16_t)fpu.status;
	fpu.image.in_use = shorten_tags(fpu.tags);
	fpu.image.opcode = (uint16_t)(fpu.opcode & OPCODE_MASK);
	return fxsave_store(sets, bank->id, &fpu.image);
}
