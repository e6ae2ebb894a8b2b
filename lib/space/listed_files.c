/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/offline.h"

#include <string.h>

#include "base/error.h"

static bool is_loaded(const GElf_Phdr *segment)
{
	return segment->p_type == PT_LOAD && segment->p_memsz != 0 &&
	       fits(segment->p_vaddr, segment->p_memsz, UINT64_MAX);
}

static struct mapping mapping_of(const struct image *image, const GElf_Phdr *segment,
				 const char *path)
{
	return (struct mapping){
		.start = segment->p_vaddr,
		.end = segment->p_vaddr + segment->p_memsz,
		.file_offset = segment->p_offset,
		.device = image->pinned.status.st_dev,
		.inode = image->pinned.status.st_ino,
		.path = path,
		.flags = (uint8_t)(MA_COW | ((segment->p_flags & PF_R) != 0 ? MA_READ : 0) |
				   ((segment->p_flags & PF_W) != 0 ? MA_WRITE : 0) |
				   ((segment->p_flags & PF_X) != 0 ? MA_EXEC : 0)),
	};
}

static struct module_facts facts_of(struct object_file *object, const char *path)
{
	const struct image *image = object_image(object);
	struct module_facts facts = { .path = path, .object = object, .lowest.path = path };

	VECTOR_FOR(segment, &image->segments) {
		if (!is_loaded(segment))
			continue;
		struct mapping mapping = mapping_of(image, segment, path);
		if (facts.end == 0 || mapping.start < facts.lowest.start)
			facts.lowest = mapping;
		facts.end = MAX(facts.end, mapping.end);
	}
	return facts;
}

static int add_module(struct layout *layout, const struct module_facts *facts)
{
	int error = VECTOR_RESERVE(&layout->modules, 1);
	if (error == 0)
		error = module_create(facts, &layout->modules.items[layout->modules.count]);
	if (error == 0)
		layout->modules.count++;
	return error;
}

/* ELF wants segments in ascending order. One that is not is left out, so that none overlap. */
static int add_mappings(struct layout *layout, const struct image *image, const char *path)
{
	const char *kept_path = arena_copy(&layout->paths, path, strlen(path));
	if (kept_path == NULL)
		return fail_memory();

	uint64_t end = 0;
	VECTOR_FOR(segment, &image->segments) {
		if (!is_loaded(segment) || segment->p_vaddr < end)
			continue;
		int error = VECTOR_PUSH(&layout->mappings, mapping_of(image, segment, kept_path));
		if (error != 0)
			return error;
		end = segment->p_vaddr + segment->p_memsz;
	}
	return 0;
}

int offline_add_file(struct layout *layout, struct object_file *object, const char *path)
{
	const struct image *image = object_image(object);
	layout->word_size = image_word_size(image);
	layout->entry_addr = image->header.e_entry;

	struct module_facts facts = facts_of(object, path);
	facts.flags = PROC_OBJECT_PROGRAM;
	int error = add_module(layout, &facts);
	if (error == 0)
		error = add_mappings(layout, image, path);
	if (error != 0 || facts.end == 0)
		return error;
	return layout_place(layout, layout->modules.items[0]);
}

int offline_add_library(struct layout *layout, struct object_file *object, const char *path,
			const char *loaded_as)
{
	struct module_facts facts = facts_of(object, path);
	facts.loaded_as = loaded_as;
	return add_module(layout, &facts);
}

int offline_add_missing(struct layout *layout, const char *name, const char *problem)
{
	const struct module_facts facts = {
		.path = name,
		.problem = problem,
		.lowest.path = name,
		.flags = PROC_OBJECT_MISSING,
	};
	return add_module(layout, &facts);
}
