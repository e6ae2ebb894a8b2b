/* SPDX-License-Identifier: BSD-2-Clause */
/* Dynamic linking on each processor that a file may be for: relocation numbers and PLT code. */
#ifndef ARCH_LINKAGE_H
#define ARCH_LINKAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct relocation_types {
	uint16_t machine; /* EM_* */
	uint32_t jump_slot;
	uint32_t glob_dat;
	uint32_t irelative;
	uint32_t pointer;
};

/* Returns NULL for a processor that is not known. */
const struct relocation_types *linkage_relocation_types(unsigned machine);

/* How a piece of PLT code tells which function it stands for. */
enum plt_operand {
	PLT_NONE,	 /* it is a header, padding, or code that is not known */
	PLT_SLOT,	 /* by the vaddr of a slot */
	PLT_GOT_OFFSET,	 /* by a slot's distance from the GOT pointer, which callers set */
	PLT_LAZY_INDEX,	 /* by the number of a relocation in DT_JMPREL */
	PLT_LAZY_OFFSET, /* by the position of one, in bytes */
};

struct plt_code {
	enum plt_operand kind;
	uint64_t operand;
	size_t size; /* never 0; the next piece starts there */
};

/* Decodes the piece at `vaddr`. `size` is what is left of its section, and is not 0. */
struct plt_code linkage_decode_plt(unsigned machine, const void *bytes, size_t size,
				   uint64_t vaddr);

#endif
