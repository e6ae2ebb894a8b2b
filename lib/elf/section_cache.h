/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A private copy of a section that is filled in chunks as it is read, so that a few lookups cost
 * only a few pages. Any thread may read it. Reading a chunk that is already there takes no lock and
 * no system call.
 */
#ifndef ELF_SECTION_CACHE_H
#define ELF_SECTION_CACHE_H

#include <stdatomic.h>

#include "base/lock.h"
#include "elf/section_data.h"

struct section_cache {
	struct section_data data;
	struct pages copy;
	atomic_bool *present; /* for each chunk */
	struct lock lock;     /* held to fill a chunk */
};

/* section_cache_deinit() is safe after a failure, and on a zeroed cache. */
int section_cache_init(struct section_cache *cache, const struct section_data *data);
void section_cache_deinit(struct section_cache *cache);

/* Gives a cursor over `size` bytes at `position`, or over fewer if the section ends first. */
int section_cache_read(struct section_cache *cache, uint64_t position, size_t size,
		       struct cursor *bytes);

#endif
