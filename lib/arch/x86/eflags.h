/* SPDX-License-Identifier: BSD-2-Clause */
/* The bits of the flags register that concern a debugger. */
#ifndef ARCH_X86_EFLAGS_H
#define ARCH_X86_EFLAGS_H

#define FLAG_TRAP   0x100ULL   /* trap after the next instruction */
#define FLAG_RESUME 0x10000ULL /* ignore the debug registers for the next instruction */

#endif
