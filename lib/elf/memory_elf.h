/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A small ELF file that we build in memory for libdw, with copies of just the sections that it
 * needs. libdw never sees the real file. So it touches no mapping that could raise SIGBUS, holds no
 * descriptor, and finds no link that would make it open another file.
 */
#ifndef ELF_MEMORY_ELF_H
#define ELF_MEMORY_ELF_H

#include "elf/section_data.h"

struct memory_elf_section {
	const char *name;
	struct section_data data; /* the source; an empty section is left out */
	struct cursor copy;	  /* set by memory_elf_init(); a zero byte follows it */
};

struct memory_elf {
	struct pages file;
};

/*
 * Builds the file from `sections`, with the class, byte order and processor of `image`.
 * memory_elf_deinit() is safe after a failure, and on a zeroed structure.
 */
int memory_elf_init(struct memory_elf *elf, const struct image *image,
		    struct memory_elf_section *sections, size_t count);
void memory_elf_deinit(struct memory_elf *elf);

/* Returns a libelf handle for the caller to elf_end(), or NULL if memory is short. */
Elf *memory_elf_open(const struct memory_elf *elf);

#endif
