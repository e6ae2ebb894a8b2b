/* SPDX-License-Identifier: BSD-2-Clause */
/* The words of NT_PRSTATUS: the kernel's user_regs_struct, spelled out for any host to read. */
#ifndef ARCH_X86_USER_REGS_H
#define ARCH_X86_USER_REGS_H

/* clang-format off */
enum { R15, R14, R13, R12, RBP, RBX, R11, R10, R9, R8, RAX, RCX, RDX, RSI, RDI, ORIG_RAX, RIP,
       CS_64, RFLAGS, RSP, SS_64, FS_BASE, GS_BASE, DS_64, ES_64, FS_64, GS_64, COUNT_64 };
enum { EBX, ECX, EDX, ESI, EDI, EBP, EAX, DS_32, ES_32, FS_32, GS_32, ORIG_EAX, EIP, CS_32, EFLAGS,
       ESP, SS_32, COUNT_32 };
/* clang-format on */

#endif
