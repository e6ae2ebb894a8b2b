/* SPDX-License-Identifier: BSD-2-Clause */
/* The bytes of debug and unwind data: where an image keeps them, and how to unpack them. */
#ifndef ELF_SECTION_DATA_H
#define ELF_SECTION_DATA_H

#include "object/object.h"

enum packing {
	PACKING_NONE,
	PACKING_ZLIB,
	PACKING_ZSTD
};

struct contents {
	const struct image *image;
	uint64_t vaddr; /* 0 if it is not loaded */
	uint64_t file_offset;
	uint64_t stored_size;
	uint64_t size; /* once unpacked; 0 if the image does not have it */
	enum packing packing;
};

/* Finds a section, also under its old .zdebug name. An absent one is empty, and no error. */
int contents_of_section(const struct image *image, const char *name, struct contents *contents);

/* Finds .eh_frame_hdr and .eh_frame, also without section headers. Either may be empty. */
int contents_of_eh_frame(const struct image *image, struct contents *header,
			 struct contents *frames);

/* Finds .debug_frame in the object's file, or else in its debug file. */
int contents_of_debug_frame(const struct object *object, struct contents *contents);

/* Unpacks all `size` bytes. */
int contents_read(const struct contents *contents, void *buffer);

/*
 * Whether an image has code at `vaddr`. The debug data of code that the linker discarded stays,
 * with an address at or near 0 or -1, which this tells from a real one.
 */
bool contents_is_code(const struct image *image, uint64_t vaddr);

#endif
