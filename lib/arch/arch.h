/* SPDX-License-Identifier: BSD-2-Clause */
/* One constant table for each processor, chosen by an ELF header's machine and class. */
#ifndef ARCH_ARCH_H
#define ARCH_ARCH_H

#include <gelf.h>
#include <stddef.h>

struct arch {
	uint16_t machine;	 /* EM_* */
	unsigned char elf_class; /* ELFCLASS* */
	size_t word_size;

	const struct frame_abi *frames; /* arch/frame.h; NULL if its stacks cannot be walked */
};

/* Returns NULL for a processor that is not known. */
const struct arch *arch_find(unsigned machine, unsigned elf_class);

/* Returns the processor of a process on this host whose program cannot be read. */
const struct arch *arch_guess_for_process(size_t word_size);

#endif
