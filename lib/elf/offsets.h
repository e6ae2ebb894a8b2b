/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * File offsets when all that we have may be a debug file. objcopy rewrites the offsets and file
 * sizes of its segments, so those of the real file must be worked out from their addresses. That is
 * done only as far as all linkers agree; beyond it there is no answer.
 */
#ifndef ELF_OFFSETS_H
#define ELF_OFFSETS_H

#include "elf/image.h"

/* Whether the image describes code whose bytes it does not have. */
bool offsets_is_debug_only(const struct image *image);

/* These speak of the real file, whether `image` is that or its debug file. */
bool offsets_to_vaddr(const struct image *image, uint64_t file_offset, uint64_t *vaddr);
bool offsets_from_vaddr(const struct image *image, uint64_t vaddr, uint64_t *file_offset);

#endif
