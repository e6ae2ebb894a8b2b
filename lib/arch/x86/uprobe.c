/* SPDX-License-Identifier: BSD-2-Clause */
/* Which x86-64 instructions can be left to a kernel uprobe. */
#include <string.h>

#include "arch/x86/x86.h"

#define INT3		0xcc
#define TWO_BYTE_OPCODE 0x0f
#define SYSCALL		0x05 /* these two follow TWO_BYTE_OPCODE */
#define LONG_NOP	0x1f
#define OPERAND_SIZE	0x66
#define ADDRESS_SIZE	0x67
#define REPNE		0xf2
#define REP		0xf3
#define RET		0xc3
#define JMP_INDIRECT	0xff

/* Before TWO_BYTE_OPCODE, these prefixes only choose an instruction, such as endbr64. */
static bool may_repeat(const unsigned char code[UPROBE_CODE_SIZE])
{
	if (code[0] == OPERAND_SIZE || code[0] == ADDRESS_SIZE)
		return code[1] == REP || code[1] == REPNE;
	return (code[0] == REP || code[0] == REPNE) && code[1] != TWO_BYTE_OPCODE &&
	       code[1] != RET && code[1] != JMP_INDIRECT;
}

enum proc_uprobe_site x86_classify_uprobe_site(const unsigned char code[UPROBE_CODE_SIZE])
{
	/* The kernel refuses some of these, and some kernels take a vector opcode for a jump. */
	static const unsigned char unsafe[] = {
		0x62, 0x8f, 0xc4, 0xc5, 0xd5,	    /* vector and extended encodings */
		0x26, 0x2e, 0x36, 0x3e, 0xf0,	    /* segment and lock prefixes */
		0xcd, 0xcf, 0xf1, 0xf4, 0xfa, 0xfb, /* traps and privileged instructions */
		0x9c, 0x9d,			    /* pushf and popf would see the single step */
	};
	if (code[0] == INT3)
		return PROC_UPROBE_TRAPPED;

	/* The kernel steps a string instruction, and then counts a hit for each repetition. */
	if (may_repeat(code))
		return PROC_UPROBE_UNSAFE;

	/* The kernel may replace a long nop by a system call, which a tracer would then see. */
	if (code[0] == TWO_BYTE_OPCODE && (code[1] == SYSCALL || code[1] == LONG_NOP))
		return PROC_UPROBE_UNSAFE;
	return memchr(unsafe, code[0], sizeof(unsafe)) != NULL ? PROC_UPROBE_UNSAFE
							       : PROC_UPROBE_SAFE;
}
