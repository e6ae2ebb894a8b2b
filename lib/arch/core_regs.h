/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where a core file keeps a thread's general registers. An NT_PRSTATUS note has them as an array of
 * words, the kernel's elf_gregset_t; the members below are indexes into that array. The rest of the
 * note is laid out alike on every processor, given its word size.
 */
#ifndef ARCH_CORE_REGS_H
#define ARCH_CORE_REGS_H

#include <libproc_ext.h>
#include <stdint.h>

/* The one note about registers that is for all threads: the layout of x86's XSAVE area. */
#define SHARED_REGSET 0x205

struct core_regs {
	size_t count;		      /* of words in the array */
	uint8_t named[REG_RVAL2 + 1]; /* by proc_reg_t */
	uint8_t flags;
	uint8_t syscall_number; /* negative if the thread is in no call */
	uint8_t syscall_args[PROC_MAX_ARGS];
	const uint8_t *dwarf; /* by DWARF number */
	size_t dwarf_count;
};

extern const struct core_regs x86_64_core_regs;
extern const struct core_regs i386_core_regs;

#endif
