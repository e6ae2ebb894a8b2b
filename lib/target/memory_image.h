/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * ELF images copied out of a target's memory, for objects whose file cannot be opened. They have
 * the dynamic symbols and the unwind data. Images with equal bytes are shared.
 */
#ifndef TARGET_MEMORY_IMAGE_H
#define TARGET_MEMORY_IMAGE_H

#include "elf/image.h"
#include "target/mapping.h"
#include "target/memory.h"

/* The vDSO is a whole file, mapped as it is. */
int memory_image_of_vdso(const struct memory *memory, const struct mapping *mapping,
			 struct image **image);

/*
 * Rebuilds the parts of a file that the loader and the unwinder use, from the object whose ELF
 * header starts `header`. Fails with -ENOEXEC if there is none.
 */
int memory_image_rebuild(const struct memory *memory, const struct mapping *header,
			 struct image **image);

/* Gives only the start of that file, as far as `header` has it: its headers, and its build ID. */
int memory_image_of_headers(const struct memory *memory, const struct mapping *header,
			    struct image **image);

/* memory_image_rebuild() for memory with holes. It leaves out what it must, down to the headers. */
int memory_image_salvage(const struct memory *memory, const struct mapping *header,
			 struct image **image);

#endif
