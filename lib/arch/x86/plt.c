/* SPDX-License-Identifier: BSD-2-Clause */
/* The PLT stubs that GNU ld, gold, lld and mold write for x86. */
#include <string.h>

#include "arch/x86/x86.h"
#include "base/macros.h"

/* Moves past `opcode` if it comes next. */
static bool take(struct cursor *code, const char *opcode)
{
	size_t length = strlen(opcode);
	if (cursor_left(code) < length || memcmp(code->bytes + code->position, opcode, length) != 0)
		return false;
	code->position += length;
	return true;
}

/* Moves past `opcode` and its 32-bit operand, if they come next. */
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

static enum plt_operand take_x86_jump(struct cursor *code, bool long_mode, uint64_t vaddr,
				      uint64_t *operand)
{
	/* mold passes the relocation in a register, which it loads before the jump. */
	take_with(code, long_mode ? X86_MOV_R11D : X86_MOV_ECX, operand);
	take(code, X86_BND);

	if (take_with(code, X86_JMP_MEMORY, operand)) {
		*operand = long_mode ? vaddr + code->position + *operand : (uint32_t)*operand;
		return PLT_SLOT;
	}
	return !long_mode && take_with(code, X86_JMP_FROM_EBX, operand) ? PLT_GOT_OFFSET : PLT_NONE;
}

static struct plt_code decode_x86(struct cursor code, bool long_mode, uint64_t vaddr)
{
	struct plt_code piece = { 0 };
	take(&code, long_mode ? X86_ENDBR64 : X86_ENDBR32);
	if (take_x86_lazy_call(&code, &piece.operand)) {
		piece.kind = long_mode ? PLT_LAZY_INDEX : PLT_LAZY_OFFSET;
	} else {
		uint64_t relocation;
		piece.kind = take_x86_jump(&code, long_mode, vaddr, &piece.operand);
		take_x86_lazy_call(&code, &relocation);
	}

	if (piece.kind == PLT_NONE || code.failed)
		return (struct plt_code){ .size = X86_STUB_ALIGNMENT };
	piece.size = align_up(code.position, X86_STUB_ALIGNMENT);
	return piece;
}

struct plt_code x86_64_decode_plt(struct cursor code, uint64_t vaddr)
{
	return decode_x86(code, true, vaddr);
}

struct plt_code i386_decode_plt(struct cursor code, uint64_t vaddr)
{
	return decode_x86(code, false, vaddr);
}
