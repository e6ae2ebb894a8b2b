/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Walks the relocations that a loader, or a static program's start-up code, applies: REL and RELA,
 * of any class and byte order. They are read in chunks, and nothing is cached.
 */
#ifndef ELF_RELOCATIONS_H
#define ELF_RELOCATIONS_H

#include "elf/image.h"

/* What a relocation does, whatever number its processor gives it. */
enum relocation_kind {
	RELOCATION_OTHER,
	RELOCATION_JUMP_SLOT,
	RELOCATION_GLOB_DAT,
	RELOCATION_IRELATIVE,
	RELOCATION_POINTER /* a symbol's address, among the program's own data */
};

static inline bool relocation_fills_got(enum relocation_kind kind)
{
	return kind != RELOCATION_OTHER && kind != RELOCATION_POINTER;
}

struct relocation {
	uint64_t vaddr;	 /* of the word that it fills */
	uint64_t addend; /* for IRELATIVE, the resolver's vaddr, even in a REL table */
	uint32_t row;	 /* of its symbol in .dynsym, or 0 */
	enum relocation_kind kind;
	bool in_plt_table; /* DT_JMPREL lists it */
	uint64_t position; /* in that table, in bytes */
};

/* A result other than 0 ends the walk, and becomes its result. Keep negative ones for errors. */
typedef int relocation_visitor(void *arg, const struct relocation *relocation);

/* Visits each relocation once. It may skip R_*_RELATIVE ones, and skips a damaged table. */
int relocations_each(const struct image *image, relocation_visitor *visit, void *arg);

/* Gives what the file holds in the word that a relocation fills. */
int relocation_stored_word(const struct image *image, const struct relocation *relocation,
			   uint64_t *value);

#endif
