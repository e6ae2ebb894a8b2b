/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Locates debug and unwind sections in an image, and reads them, decompressing if need be. A
 * `struct section_data` only describes a section: it owns nothing, and borrows the image.
 */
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
	uint64_t size; /* uncompressed; 0 if the image has no such section */
	enum packing packing;
};

/* Finds a section, also under its old .zdebug name. An absent one is empty, and no error. */
int section_data_find(const struct image *image, const char *name, struct section_data *data);

/* Describes an uncompressed range of the file, and checks its bounds. `name` is for messages. */
int section_data_init(struct section_data *data, const struct image *image, const char *name,
		      uint64_t vaddr, uint64_t file_offset, uint64_t size);

/* Reads the whole section into `buffer`, which has room for `data->size` bytes. */
int section_data_read(const struct section_data *data, void *buffer);

/*
 * Whether an image has code at `vaddr`. When the linker discards a function, its debug data stays,
 * with an address at or near 0 or -1. Use this to skip such data.
 */
bool image_has_code_at(const struct image *image, uint64_t vaddr);

#endif
