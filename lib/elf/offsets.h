/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Converts between link-time addresses and file offsets, when the image may be only a debug file.
 * objcopy rewrites the offsets and file sizes of a debug file's segments, so those of the real file
 * must be inferred from the segments' addresses. That is done only for layouts on which all linkers
 * agree. For others, the conversion fails.
 */
#ifndef ELF_OFFSETS_H
#define ELF_OFFSETS_H

#include "elf/image.h"

/* Whether the image is a debug file: it has sections for code, but not their bytes. */
bool offsets_is_debug_only(const struct image *image);

/* The offsets are those in the real file, whether `image` is that file or its debug file. */
bool offsets_to_vaddr(const struct image *image, uint64_t file_offset, uint64_t *vaddr);
bool offsets_from_vaddr(const struct image *image, uint64_t vaddr, uint64_t *file_offset);

#endif
