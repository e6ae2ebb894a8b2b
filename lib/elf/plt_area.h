/* SPDX-License-Identifier: BSD-2-Clause */
/* Locates the code of a file's PLT: by its sections, or by an estimate if it has none. */
#ifndef ELF_PLT_AREA_H
#define ELF_PLT_AREA_H

#include "elf/relocations.h"

struct plt_area {
	uint64_t vaddr;
	uint64_t file_offset;
	uint64_t size;
	bool exact; /* false for an estimate, which may include other code */
};

/* A result other than 0 ends the walk, and becomes its result. */
typedef int plt_area_visitor(void *arg, struct plt_area area);

int plt_area_each(const struct image *image, plt_area_visitor *visit, void *arg);

/* Whether `vaddr` might lie in the PLT. It looks at the headers only, and reads no file. */
bool plt_area_may_hold(const struct image *image, uint64_t vaddr);

#endif
