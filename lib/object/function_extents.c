/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/function_extents.h"

static int create_index(struct object_file *object, void **data)
{
	struct cfi_index *index = NULL;
	int error = cfi_index_create(object_image(object), object_debug_image(object), &index);
	*data = index;
	return error;
}

static void destroy_index(void *data)
{
	cfi_index_destroy(data);
}

static size_t index_memory(const void *data)
{
	return cfi_index_memory(data);
}

static const struct lazy_part index_part = { create_index, destroy_index, index_memory };

int object_cfi_index(struct object_file *object, struct cfi_index **index)
{
	void *data = NULL;
	int error = object_lazy_part(object, &index_part, &data);
	*index = data;
	return error;
}

int frames_match_at(struct object_file *object, uint64_t vaddr, struct cfi_match *match)
{
	struct cfi_index *index;
	int error = object_cfi_index(object, &index);
	return error != 0 ? error : cfi_index_find(index, vaddr, match);
}

int frames_function_at(struct object_file *object, uint64_t vaddr, uint64_t *start_vaddr,
		       uint64_t *size)
{
	struct cfi_match match;
	int error = frames_match_at(object, vaddr, &match);
	if (error != 0)
		return error;
	*start_vaddr = match.function.start_vaddr;
	*size = match.function.size;
	return 0;
}
