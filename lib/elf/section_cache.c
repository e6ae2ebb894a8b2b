/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/section_cache.h"

#include "base/error.h"

#define NEIGHBOURHOOD (4 * SECTION_CHUNK_SIZE)

int section_cache_init(struct section_cache *cache, const struct section_data *data)
{
	if (data->packing != PACKING_NONE)
		return section_cache_init_whole(cache, data);

	*cache = (struct section_cache){ .data = *data };
	int error = pages_init(&cache->copy, data->size, PAGES_SPARSE);
	if (error < 0)
		return error;
	cache->present = calloc(data->size / SECTION_CHUNK_SIZE + 1, sizeof(*cache->present));
	return cache->present != NULL ? 0 : fail_memory();
}

int section_cache_init_whole(struct section_cache *cache, const struct section_data *data)
{
	*cache = (struct section_cache){ .data = *data, .filled = data->size };
	int error = pages_init(&cache->copy, data->size, PAGES_DENSE);
	return error < 0 ? error : section_data_read(data, cache->copy.bytes);
}

void section_cache_deinit(struct section_cache *cache)
{
	pages_deinit(&cache->copy);
	free(cache->present);
	*cache = (struct section_cache){ 0 };
}

int section_cache_fill(struct section_cache *cache, const struct pinned_reader *reader,
		       uint64_t position, size_t size)
{
	LOCK_OR_FAIL(&cache->lock);
	size_t limit = (position + size + SECTION_CHUNK_SIZE - 1) / SECTION_CHUNK_SIZE;
	for (size_t chunk = position / SECTION_CHUNK_SIZE; chunk < limit; chunk++) {
		size_t end = chunk;
		while (end < limit && !atomic_load(&cache->present[end]))
			end++;
		if (end == chunk)
			continue;

		size_t start = chunk * SECTION_CHUNK_SIZE;
		size_t length = MIN(end * SECTION_CHUNK_SIZE, cache->data.size) - start;
		int error = pinned_reader_read(reader, cache->data.file_offset + start,
					       (char *)cache->copy.bytes + start, length);
		if (error < 0)
			return error;
		cache->filled += length;
		for (; chunk < end; chunk++)
			atomic_store(&cache->present[chunk], true);
	}
	return 0;
}

int section_cache_fill_around(struct section_cache *cache, uint64_t position, size_t size)
{
	const struct pinned_reader mapping = { &cache->data.image->pinned, -1 };
	uint64_t start = align_down(position, NEIGHBOURHOOD);
	uint64_t end = MIN(align_up(position + size, NEIGHBOURHOOD), cache->data.size);
	return section_cache_fill(cache, &mapping, start, end - start);
}
