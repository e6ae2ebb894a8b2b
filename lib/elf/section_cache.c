/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/section_cache.h"

#include "base/error.h"

int section_cache_init(struct section_cache *cache, const struct section_data *data)
{
	*cache = (struct section_cache){ .data = *data };
	int error = pages_init(&cache->copy, data->size, PAGES_SPARSE);
	if (error < 0)
		return error;

	/* A compressed section cannot be read in chunks, so decompress it all now. */
	if (data->packing != PACKING_NONE)
		return section_data_read(data, cache->copy.bytes);
	cache->present = calloc(data->size / SECTION_CHUNK_SIZE + 1, sizeof(*cache->present));
	return cache->present != NULL ? 0 : fail_memory();
}

void section_cache_deinit(struct section_cache *cache)
{
	pages_deinit(&cache->copy);
	free(cache->present);
	*cache = (struct section_cache){ 0 };
}

int section_cache_fill(struct section_cache *cache, size_t chunk)
{
	LOCK_OR_FAIL(&cache->lock);
	if (atomic_load(&cache->present[chunk]))
		return 0;

	const struct section_data *data = &cache->data;
	size_t start = chunk * SECTION_CHUNK_SIZE;
	int error = pinned_file_read(&data->image->pinned, data->file_offset + start,
				     (char *)cache->copy.bytes + start,
				     MIN(SECTION_CHUNK_SIZE, data->size - start));
	atomic_store(&cache->present[chunk], error == 0);
	return error;
}
