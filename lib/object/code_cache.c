/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/code_cache.h"

#include "base/error.h"
#include "elf/section_cache.h"
#include "object/internal.h"

/* A look at one process's stacks stays below this, and so keeps no code. */
#define UNCACHED_READS 256

static const GElf_Phdr *largest_code_segment(const struct image *image)
{
	const GElf_Phdr *largest = NULL;
	VECTOR_FOR(segment, &image->segments) {
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) != 0 &&
		    fits(segment->p_offset, segment->p_filesz, image->pinned.size) &&
		    (largest == NULL || segment->p_filesz > largest->p_filesz))
			largest = segment;
	}
	return largest;
}

static void destroy_cache(void *cache)
{
	section_cache_deinit(cache);
	free(cache);
}

static int create_cache(struct object_file *object, void **result)
{
	struct section_cache *cache = calloc(1, sizeof(*cache));
	if (cache == NULL)
		return fail_memory();

	const GElf_Phdr *segment = largest_code_segment(object->image);
	struct section_data data = { .image = object->image };
	int error = segment != NULL
			    ? section_data_init(&data, object->image, "the code", segment->p_vaddr,
						segment->p_offset, segment->p_filesz)
			    : 0;
	if (!error_is_shortage(error))
		error = error == 0 ? section_cache_init(cache, &data) : 0;
	if (error < 0)
		destroy_cache(cache);
	else
		*result = cache;
	return error;
}

static size_t cache_memory(const void *cache)
{
	return ((const struct section_cache *)cache)->copy.size;
}

static const struct lazy_part cache_part = { create_cache, destroy_cache, cache_memory };

int object_read_code(struct object_file *object, uint64_t vaddr, void *buffer, size_t size)
{
	if (object->code_reads < UNCACHED_READS) {
		object->code_reads++;
		return image_read_vaddr(object->image, vaddr, buffer, size);
	}

	void *part;
	int error = object_lazy_part(object, &cache_part, &part);
	if (error != 0)
		return error;
	struct section_cache *cache = part;
	if (!fits(vaddr - cache->data.vaddr, size, cache->data.size))
		return image_read_vaddr(object->image, vaddr, buffer, size);

	struct cursor code;
	error = section_cache_read(cache, vaddr - cache->data.vaddr, size, &code);
	if (error == 0)
		memcpy(buffer, code.bytes, size);
	return error;
}
