/* SPDX-License-Identifier: BSD-2-Clause */
/* The bytes of debug and unwind data: where an image keeps them, and how to unpack them. */
#ifndef ELF_SECTION_DATA_H
#define ELF_SECTION_DATA_H

#include "elf/image.h"

enum packing {
	PACKING_NONE,
	PACKING_ZLIB,
	PACKING_ZSTD
};

struct section_data {
	const struct image *image;
	uint64_t vaddr; /* 0 if it is not loaded */
	uint64_t file_offset;
	uint64_t stored_size;
	uint64_t size; /* once unpacked; 0 if the image does not have it */
	enum packing packing;
};

/* Finds a section, also under its old .zdebug name. An absent one is empty, and no error. */
int section_data_find(const struct image *image, const char *name, struct section_data *data);

/* Describes bytes that are stored as they are. Fails if they do not lie in the file. */
int section_data_init(struct section_data *data, const struct image *image, const char *name,
		      uint64_t vaddr, uint64_t file_offset, uint64_t size);

/* Unpacks all `size` bytes. */
int section_data_read(const struct section_data *data, void *buffer);

/*
 * Whether an image has code at `vaddr`. The debug data of code that the linker discarded stays,
 * with an address at or near 0 or -1, which this tells from a real one.
 */
bool image_has_code_at(const struct image *image, uint64_t vaddr);

#endif
