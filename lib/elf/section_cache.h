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

#define SECTION_CHUNK_SIZE (4 * KIB)

struct section_cache {
	struct section_data data;
	struct pages copy;
	atomic_bool *present; /* for each chunk; NULL if the copy was made whole */
	struct lock lock;     /* held to fill chunks */
	size_t filled;	      /* bytes; under the lock */
};

/*
 * A compressed section cannot be read in chunks, so the first does as the second for one.
 * section_cache_deinit() is safe after a failure, and on a zeroed cache.
 */
int section_cache_init(struct section_cache *cache, const struct section_data *data);
int section_cache_init_whole(struct section_cache *cache, const struct section_data *data);
void section_cache_deinit(struct section_cache *cache);

/* These three take a range that lies in the section. */
static inline bool section_cache_has(const struct section_cache *cache, uint64_t position,
				     size_t size)
{
	for (size_t chunk = position / SECTION_CHUNK_SIZE;
	     cache->present != NULL && chunk * SECTION_CHUNK_SIZE < position + size; chunk++) {
		if (!atomic_load_explicit(&cache->present[chunk], memory_order_acquire))
			return false;
	}
	return true;
}

int section_cache_fill(struct section_cache *cache, const struct pinned_reader *reader,
		       uint64_t position, size_t size);

/* Without a reader, a read costs as much as several chunks. This fills the neighbours too. */
int section_cache_fill_around(struct section_cache *cache, uint64_t position, size_t size);

/* Gives a cursor over `size` bytes at `position`, or over fewer if the section ends first. */
static inline int section_cache_read(struct section_cache *cache, uint64_t position, size_t size,
				     struct cursor *bytes)
{
	position = MIN(position, cache->data.size);
	size = MIN(size, cache->data.size - position);

	if (UNLIKELY(!section_cache_has(cache, position, size))) {
		int error = section_cache_fill_around(cache, position, size);
		if (error < 0)
			return error;
	}
	*bytes = image_cursor(cache->data.image, (char *)cache->copy.bytes + position, size);
	return 0;
}

#endif
