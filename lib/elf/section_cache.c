/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/section_cache.h"

#include "base/error.h"

#define CHUNK_SIZE (16 * KIB)

int mirror_init(struct mirror *mirror, const struct contents *contents)
{
	*mirror = (struct mirror){ .contents = *contents };
	int error = pages_init(&mirror->copy, contents->size, PAGES_SPARSE);
	if (error < 0)
		return error;

	/* Compressed bytes cannot be had in pieces. */
	if (contents->packing != PACKING_NONE)
		return contents_read(contents, mirror->copy.bytes);
	mirror->present = calloc(contents->size / CHUNK_SIZE + 1, sizeof(*mirror->present));
	return mirror->present != NULL ? 0 : fail_memory();
}

void mirror_deinit(struct mirror *mirror)
{
	pages_deinit(&mirror->copy);
	free(mirror->present);
	*mirror = (struct mirror){ 0 };
}

static int fill_chunk(struct mirror *mirror, size_t chunk)
{
	LOCK_OR_FAIL(&mirror->lock);
	if (atomic_load(&mirror->present[chunk]))
		return 0;

	const struct contents *contents = &mirror->contents;
	size_t start = chunk * CHUNK_SIZE;
	int error = pin_read(&contents->image->pin, contents->file_offset + start,
			     (char *)mirror->copy.bytes + start,
			     MIN(CHUNK_SIZE, contents->size - start));
	atomic_store(&mirror->present[chunk], error == 0);
	return error;
}

int mirror_read(struct mirror *mirror, uint64_t position, size_t size, struct cursor *bytes)
{
	position = MIN(position, mirror->contents.size);
	size = MIN(size, mirror->contents.size - position);

	for (size_t chunk = position / CHUNK_SIZE;
	     mirror->present != NULL && chunk * CHUNK_SIZE < position + size; chunk++) {
		if (LIKELY(atomic_load_explicit(&mirror->present[chunk], memory_order_acquire)))
			continue;
		int error = fill_chunk(mirror, chunk);
		if (error < 0)
			return error;
	}
	*bytes = image_cursor(mirror->contents.image, (char *)mirror->copy.bytes + position, size);
	return 0;
}
