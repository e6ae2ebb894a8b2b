/* SPDX-License-Identifier: BSD-2-Clause */
#include "arch/linkage.h"

#include <elf.h>
#include <string.h>

#include "base/cursor.h"
#include "base/macros.h"

static const struct relocation_types relocation_types[] = {
	{ EM_X86_64, R_X86_64_JUMP_SLOT, R_X86_64_GLOB_DAT, R_X86_64_IRELATIVE, R_X86_64_64 },
	{ EM_386, R_386_JMP_SLOT, R_386_GLOB_DAT, R_386_IRELATIVE, R_386_32 },
	{ EM_AARCH64, R_AARCH64_JUMP_SLOT, R_AARCH64_GLOB_DAT, R_AARCH64_IRELATIVE,
	  R_AARCH64_ABS64 },
	{ EM_ARM, R_ARM_JUMP_SLOT, R_ARM_GLOB_DAT, R_ARM_IRELATIVE, R_ARM_ABS32 },
	{ EM_PPC, R_PPC_JMP_SLOT, R_PPC_GLOB_DAT, R_PPC_IRELATIVE, R_PPC_ADDR32 },
	{ EM_PPC64, R_PPC64_JMP_SLOT, R_PPC64_GLOB_DAT, R_PPC64_IRELATIVE, R_PPC64_ADDR64 },
	{ EM_S390, R_390_JMP_SLOT, R_390_GLOB_DAT, R_390_IRELATIVE, R_390_64 },
};

const struct relocation_types *linkage_relocation_types(unsigned machine)
{
	for (size_t i = 0; i < ARRAY_LEN(relocation_types); i++)
		if (relocation_types[i].machine == machine)
			return &relocation_types[i];
	return NULL;
}

/* Moves past `opcode` if it comes next. */
static bool take(struct cursor *code, const char *opcode)
{
	size_t length = strlen(opcode);
	if (cursor_left(code) < length || memcmp(code->bytes + code->position, opcode, length) != 0)
		return false;
	code->position += length;
	return true;
}

/* The same for an instruction with a 32-bit operand. */
static bool take_with(struct cursor *code, const char *opcode, uint64_t *operand)
{
	if (!take(code, opcode))
		return false;
	*operand = (uint64_t)cursor_int(code, 4);
	return true;
}

#define X86_ENDBR64	 "\xf3\x0f\x1e\xfa"
#define X86_ENDBR32	 "\xf3\x0f\x1e\xfb"
#define X86_BND		 "\xf2"
#define X86_PUSH	 "\x68"
#define X86_JMP		 "\xe9"
#define X86_JMP_MEMORY	 "\xff\x25" /* relative to %rip on x86-64, absolute on i386 */
#define X86_JMP_FROM_EBX "\xff\xa3"
#define X86_MOV_R11D	 "\x41\xbb"
#define X86_MOV_ECX	 "\xb9"

/* Every linker starts its x86 stubs at multiples of this. */
#define X86_STUB_ALIGNMENT 8

/* push $relocation; jmp header */
static bool take_x86_lazy_call(struct cursor *code, uint64_t *relocation)
{
	struct cursor ahead = *code;
	uint64_t header;
	if (!take_with(&ahead, X86_PUSH, relocation))
		return false;
	take(&ahead, X86_BND);
	if (!take_with(&ahead, X86_JMP, &header))
		return false;
	*code = ahead;
	return true;
}

static enum plt_operand take_x86_jump(struct cursor *code, bool wide, uint64_t vaddr,
				      uint64_t *operand)
{
	/* mold passes the relocation in a register, which it loads before the jump. */
	take_with(code, wide ? X86_MOV_R11D : X86_MOV_ECX, operand);
	take(code, X86_BND);

	if (take_with(code, X86_JMP_MEMORY, operand)) {
		*operand = wide ? vaddr + code->position + *operand : (uint32_t)*operand;
		return PLT_SLOT;
	}
	return !wide && take_with(code, X86_JMP_FROM_EBX, operand) ? PLT_GOT_OFFSET : PLT_NONE;
}

static struct plt_code decode_x86(struct cursor code, bool wide, uint64_t vaddr)
{
	struct plt_code piece = { 0 };
	take(&code, wide ? X86_ENDBR64 : X86_ENDBR32);
	if (take_x86_lazy_call(&code, &piece.operand)) {
		piece.kind = wide ? PLT_LAZY_INDEX : PLT_LAZY_OFFSET;
	} else {
		uint64_t relocation;
		piece.kind = take_x86_jump(&code, wide, vaddr, &piece.operand);
		take_x86_lazy_call(&code, &relocation);
	}

	if (piece.kind == PLT_NONE || code.failed)
		return (struct plt_code){ .size = X86_STUB_ALIGNMENT };
	piece.size = align_up(code.position, X86_STUB_ALIGNMENT);
	return piece;
}

#define A64_BTI_C	0xd503245f
#define A64_AUTIA1716	0xd503219f
#define A64_NOP		0xd503201f
#define A64_BR_X17	0xd61f0220
#define A64_ADRP_X16	0x90000010
#define A64_ADRP_MASK	0x9f00001f
#define A64_LDR_X17_X16 0xf9400211
#define A64_ADD_X16_X16 0x91000210
#define A64_IMM12_MASK	0xffc003ff
#define A64_INSTRUCTION 4
#define A64_PAGE	4096

/* [bti c;] adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [autia1716;] br x17 */
static struct plt_code decode_aarch64(struct cursor code, uint64_t vaddr)
{
	uint64_t adrp = cursor_uint(&code, A64_INSTRUCTION);
	if (adrp == A64_BTI_C) {
		adrp = cursor_uint(&code, A64_INSTRUCTION);
		vaddr += A64_INSTRUCTION;
	}
	uint64_t load = cursor_uint(&code, A64_INSTRUCTION);
	uint64_t add = cursor_uint(&code, A64_INSTRUCTION);
	/* Newer GNU linkers put a nop in place of adding 0. */
	if (add == A64_NOP && load == A64_LDR_X17_X16)
		add = A64_ADD_X16_X16;
	uint64_t jump = cursor_uint(&code, A64_INSTRUCTION);
	if (jump == A64_AUTIA1716)
		jump = cursor_uint(&code, A64_INSTRUCTION);
	if ((adrp & A64_ADRP_MASK) != A64_ADRP_X16 || (load & A64_IMM12_MASK) != A64_LDR_X17_X16 ||
	    (add & A64_IMM12_MASK) != A64_ADD_X16_X16 || jump != A64_BR_X17)
		return (struct plt_code){ .size = A64_INSTRUCTION };

	const uint64_t sign = 1 << 20;
	uint64_t pages = (((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) ^ sign) - sign;
	return (struct plt_code){
		.kind = PLT_SLOT,
		.operand =
			align_down(vaddr, A64_PAGE) + pages * A64_PAGE + (load >> 10 & 0xfff) * 8,
		.size = code.position,
	};
}

struct plt_code linkage_decode_plt(unsigned machine, const void *bytes, size_t size, uint64_t vaddr)
{
	/* AArch64 instructions are little-endian even where data is not. */
	const struct cursor code = { .bytes = bytes, .size = size };
	struct plt_code piece = { .size = size };
	if (machine == EM_X86_64 || machine == EM_386)
		piece = decode_x86(code, machine == EM_X86_64, vaddr);
	else if (machine == EM_AARCH64)
		piece = decode_aarch64(code, vaddr);
	piece.size = MIN(piece.size, size);
	return piece;
}
