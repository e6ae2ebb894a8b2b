/* SPDX-License-Identifier: BSD-2-Clause */
/* The x87 and SSE registers, as debuggers show them. FXSAVE packs some, and shortens the tags. */
#ifndef ARCH_X86_FPU_H
#define ARCH_X86_FPU_H

#include "arch/x86/xsave.h"

struct fpu {
	struct fxsave image;
	uint32_t control; /* these four outrank the image */
	uint32_t status;
	uint32_t tags; /* two bits for each physical register */
	uint32_t opcode;
};

/* For a bank that is a `struct fpu`. Its `id` is the NT_* type of the FXSAVE image alone. */
int fpu_load(const struct register_bank *bank, const struct regset_access *sets, void *bytes);
int fpu_store(const struct register_bank *bank, const struct regset_access *sets,
	      const void *bytes);

#endif
