/* SPDX-License-Identifier: BSD-2-Clause */
/* How a processor's table describes dynamic linking: relocation numbers and PLT code. */
#ifndef ARCH_LINKAGE_H
#define ARCH_LINKAGE_H

#include <stddef.h>
#include <stdint.h>

struct relocation_types {
	uint32_t jump_slot;
	uint32_t glob_dat;
	uint32_t irelative;
	uint32_t pointer; /* stores a symbol's address in a word of data */
};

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

#endif
