/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What libdw sees in place of a file: a small ELF file in our own memory, with copies of just the
 * sections that it needs. So it touches no mapping that could raise SIGBUS and holds no descriptor,
 * and as it finds no link to another file, it opens none.
 */
#ifndef ELF_MEMORY_ELF_H
#define ELF_MEMORY_ELF_H

#include "elf/section_data.h"

struct memory_elf_section {
	const char *name;
	struct section_data data; /* an empty part is left out */
	struct cursor copy;	  /* set by memory_elf_init(); a zero byte follows it */
};

struct memory_elf {
	struct pages file;
};

/* It takes its class, byte order and processor from `image`. All zeroes can be ended too. */
int memory_elf_init(struct memory_elf *elf_copy, const struct image *image,
		    struct memory_elf_section *parts, size_t count);
void memory_elf_deinit(struct memory_elf *elf_copy);

/* Returns a descriptor for elf_end(), or NULL if memory is short. */
Elf *memory_elf_open(const struct memory_elf *elf_copy);

#endif
