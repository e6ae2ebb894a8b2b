/* SPDX-License-Identifier: BSD-2-Clause */
/* Where in a file the code of its PLT lies. */
#ifndef ELF_PLT_AREA_H
#define ELF_PLT_AREA_H

#include "elf/relocations.h"

struct plt_area {
	uint64_t vaddr;
	uint64_t file_offset;
	uint64_t size;
	bool exact; /* if not, other code may lie in it too */
};

/* A result other than 0 ends the walk, and becomes its result. */
typedef int plt_area_visitor(void *arg, struct plt_area area);

int plt_area_each(const struct image *image, plt_area_visitor *visit, void *arg);

/* A quick test, which reads nothing. */
bool plt_area_may_hold(const struct image *image, uint64_t vaddr);

#endif
