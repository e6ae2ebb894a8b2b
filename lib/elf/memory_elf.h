/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What libdw sees in place of a file: a small ELF file in our own memory, with copies of just the
 * sections that it needs. So it touches no mapping that could raise SIGBUS and holds no descriptor,
 * and as it finds no link to another file, it opens none.
 */
#ifndef ELF_MEMORY_ELF_H
#define ELF_MEMORY_ELF_H

#include "elf/section_data.h"

struct excerpt_part {
	const char *name;
	struct contents contents; /* an empty part is left out */
	struct cursor copy;	  /* set by excerpt_init(); a zero byte follows it */
};

struct excerpt {
	struct pages file;
};

/* It takes its class, byte order and processor from `image`. All zeroes can be ended too. */
int excerpt_init(struct excerpt *excerpt, const struct image *image, struct excerpt_part *parts,
		 size_t count);
void excerpt_deinit(struct excerpt *excerpt);

/* Returns a descriptor for elf_end(), or NULL if memory is short. */
Elf *excerpt_open(const struct excerpt *excerpt);

#endif
