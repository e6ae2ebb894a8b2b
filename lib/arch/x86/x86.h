/* SPDX-License-Identifier: BSD-2-Clause */
/* What the files of this folder give to the tables in x86/arch.c. */
#ifndef ARCH_X86_X86_H
#define ARCH_X86_X86_H

#include "arch/arch.h"

/* It marks the number of an x32 system call. */
#define X32_SYSCALL_BIT 0x40000000

extern const struct arch arch_x86_64;
extern const struct arch arch_x32;
extern const struct arch arch_i386;

extern const struct named_regs x86_64_named_regs;
extern const struct named_regs i386_named_regs;

extern const struct passing_rules x86_64_passing;
extern const struct passing_rules i386_passing;

/* x32 runs x86-64's instructions, so the functions for x86-64 serve it too. */
struct plt_code x86_64_decode_plt(struct cursor code, uint64_t vaddr);
struct plt_code i386_decode_plt(struct cursor code, uint64_t vaddr);

/* These fail only in a program that was linked without Zydis. */
int x86_64_decode(struct cursor code, uint64_t vaddr, struct instruction *decoded);
int i386_decode(struct cursor code, uint64_t vaddr, struct instruction *decoded);

int x86_parse_usdt_operand(const struct arch *arch, const char **text,
			   struct usdt_operand *operand);

enum proc_uprobe_site x86_classify_uprobe_site(const unsigned char code[UPROBE_CODE_SIZE]);

const char *const *x86_64_hwcaps_folders(void);

#endif
