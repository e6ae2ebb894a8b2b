/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding out, with Zydis, what in an instruction depends on its address. */
#include <Zydis/Zydis.h>
#include <string.h>

#include "arch/displace.h"
#include "arch/x86/modrm.h"
#include "base/macros.h"

/* See decode.c. Without Zydis, every instruction runs in place. */
#pragma weak ZydisDecoderDecodeFull
#pragma weak ZydisDecoderInit
#pragma weak ZydisRegisterGetLargestEnclosing

struct decoded {
	ZydisDecodedInstruction zydis;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(size_t word_size, const unsigned char *code, size_t size, struct decoded *result)
{
	bool wide = word_size == 8;
	ZydisDecoder decoder;
	ZydisDecoderInit(&decoder,
			 wide ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 wide ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	return ZYAN_SUCCESS(
		ZydisDecoderDecodeFull(&decoder, code, size, &result->zydis, result->operands));
}

static ZydisRegister whole(ZydisRegister reg)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
}

/* That includes operands that the instruction does not name. */
static bool uses(const struct decoded *decoded, ZydisRegister reg)
{
	for (size_t i = 0; i < decoded->zydis.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if ((operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		     whole(operand->reg.value) == reg) ||
		    (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && whole(operand->mem.base) == reg))
			return true;
	}
	return false;
}

/* Returns the operand whose address is relative to the pc, or -1. */
static int relative_operand(const struct decoded *decoded)
{
	for (int i = 0; i < decoded->zydis.operand_count; i++) {
		const ZydisDecodedOperand *operand = &decoded->operands[i];
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    (operand->mem.base == ZYDIS_REGISTER_RIP ||
		     operand->mem.base == ZYDIS_REGISTER_EIP))
			return i;
	}
	return -1;
}

/* A prefix has more bits of the register's number, so the changed code is decoded again. */
static bool borrow_register(const struct decoded *original, int operand, const unsigned char *code,
			    struct movable *movable)
{
	static const uint8_t candidates[] = { 3, 5, 6, 7 }; /* bx, bp, si, di */
	unsigned char changed[MAX_INSTRUCTION_SIZE];
	memcpy(changed, code, movable->size);
	movable->field_at = original->zydis.raw.modrm.offset;
	for (size_t i = 0; i < ARRAY_LEN(candidates); i++) {
		struct decoded copy;
		changed[movable->field_at] =
			modrm_with_base(code[movable->field_at], candidates[i]);
		if (!decode(8, changed, movable->size, &copy))
			return false;
		ZydisRegister base = whole(copy.operands[operand].mem.base);
		if (base >= ZYDIS_REGISTER_RAX && base <= ZYDIS_REGISTER_R15 &&
		    !uses(original, base)) {
			movable->borrows = true;
			movable->borrowed = (uint8_t)(base - ZYDIS_REGISTER_RAX);
			return true;
		}
	}
	return false;
}

/* Processors differ in what a branch does with a prefix for 16 bits. */
static bool is_unusual_branch(const ZydisDecodedInstruction *zydis)
{
	bool branches =
		zydis->meta.branch_type != ZYDIS_BRANCH_TYPE_NONE || zydis->raw.imm[0].is_relative;
	return zydis->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       (branches && (zydis->attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE) != 0);
}

struct movable instruction_movable(size_t word_size, const unsigned char *code, size_t size)
{
	struct decoded decoded;
	const ZydisDecodedInstruction *zydis = &decoded.zydis;
	if (ZydisDecoderInit == NULL || !decode(word_size, code, size, &decoded) ||
	    is_unusual_branch(zydis))
		return (struct movable){ 0 };

	struct movable movable = { .size = zydis->length,
				   .word_size = (uint8_t)word_size,
				   .calls = zydis->mnemonic == ZYDIS_MNEMONIC_CALL,
				   .saves_pc = zydis->mnemonic == ZYDIS_MNEMONIC_SYSCALL };
	if (zydis->raw.imm[0].is_relative) {
		movable.field_at = zydis->raw.imm[0].offset;
		movable.branch_size = zydis->raw.imm[0].size / 8;
	}
	int operand = relative_operand(&decoded);
	return operand < 0 || borrow_register(&decoded, operand, code, &movable)
		       ? movable
		       : (struct movable){ 0 };
}
