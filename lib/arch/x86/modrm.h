/* SPDX-License-Identifier: BSD-2-Clause */
/* Registers as instructions number them. */
#ifndef ARCH_X86_MODRM_H
#define ARCH_X86_MODRM_H

#include <stddef.h>
#include <stdint.h>
#include <sys/user.h>

static inline unsigned long long *numbered_register(struct user_regs_struct *regs, unsigned number)
{
#define AT(name) offsetof(struct user_regs_struct, name)
	static const uint8_t offsets[] = { AT(rax), AT(rcx), AT(rdx), AT(rbx), AT(rsp), AT(rbp),
					   AT(rsi), AT(rdi), AT(r8),  AT(r9),  AT(r10), AT(r11),
					   AT(r12), AT(r13), AT(r14), AT(r15) };
#undef AT
	return (unsigned long long *)((char *)regs + offsets[number]);
}

/* Makes a ModRM byte add its 32-bit displacement to a register, and no longer to the pc. */
static inline unsigned char modrm_with_base(unsigned char modrm, unsigned number)
{
	return (unsigned char)(0x80 | (modrm & 0x38) | (number & 7));
}

#endif
