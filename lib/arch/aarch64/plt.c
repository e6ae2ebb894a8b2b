/* SPDX-License-Identifier: BSD-2-Clause */
/* The PLT stubs that linkers write for AArch64. */
#include "arch/aarch64/aarch64.h"
#include "base/macros.h"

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
#define A64_PAGE	4096 /* the unit of adrp, whatever the size of a page */

/* [bti c;] adrp x16, page; ldr x17, [x16, offset]; add x16, x16, offset; [autia1716;] br x17 */
struct plt_code aarch64_decode_plt(struct cursor code, uint64_t vaddr)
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
