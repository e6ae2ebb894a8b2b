/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The XSAVE area, in which the kernel gives all of a thread's floating-point and vector registers.
 * It starts with the 512 bytes of FXSAVE. Each further component has an offset that the processor's
 * maker chooses, and is not stored while it is in its initial state.
 */
#ifndef ARCH_X86_XSAVE_H
#define ARCH_X86_XSAVE_H

#include "arch/named_regs.h"

/* By their bits in XCR0 */
enum xsave_component {
	XSAVE_X87 = 0,
	XSAVE_SSE = 1,
	XSAVE_YMM_HIGH = 2,
	XSAVE_OPMASK = 5,
	XSAVE_ZMM_HIGH = 6, /* of the first 16 registers */
	XSAVE_ZMM_16 = 7,   /* the other 16, whole */
	XSAVE_PKRU = 9
};

struct fxsave {
	uint16_t control;
	uint16_t status;
	uint16_t in_use; /* a bit for each physical register, in place of the tag word */
	uint16_t opcode;
	uint32_t instruction[2]; /* an offset and a selector, or a 64-bit address */
	uint32_t operand[2];
	uint32_t mxcsr;
	uint32_t mxcsr_mask;
	unsigned char st[8][16]; /* from the top of the stack */
	unsigned char xmm[16][16];
	unsigned char reserved[48];
	uint64_t xcr0; /* put here by the kernel */
	unsigned char unused[40];
};

/* Without XSAVE, the same 512 bytes are the register set `plain_type`. */
int fxsave_load(const struct regset_access *sets, unsigned plain_type, struct fxsave *image);
int fxsave_store(const struct regset_access *sets, unsigned plain_type, const struct fxsave *image);

/* For a bank that is the start of the component `id`. */
int xsave_load_component(const struct register_bank *bank, const struct regset_access *sets,
			 void *bytes);
int xsave_store_component(const struct register_bank *bank, const struct regset_access *sets,
			  const void *bytes);

#endif
