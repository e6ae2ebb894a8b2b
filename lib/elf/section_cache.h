/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A private copy of a section that fills in as it is read, so that a few questions cost a few
 * pages. Any thread may read it, and bytes that are there already need no lock and no system call.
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

/* Whatever this gives, the mirror can be ended, as can one of all zeroes. */
int section_cache_init(struct section_cache *cache, const struct section_data *data);
void section_cache_deinit(struct section_cache *cache);

/* Gives `size` bytes from `position`, or as many as there are, which may be none. */
int section_cache_read(struct section_cache *cache, uint64_t position, size_t size,
		       struct cursor *bytes);

#endif
