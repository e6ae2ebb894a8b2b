/* SPDX-License-Identifier: BSD-2-Clause */
#include "api/mappings.h"

#include <inttypes.h>

#include "base/text.h"

/* The first release's struct proc_mapping ends here. */
#define SMALLEST_MAPPING (offsetof(struct proc_mapping, flags) + sizeof(unsigned))

static void move_start(struct mapping *mapping, uint64_t start)
{
	mapping->file_offset += start - mapping->start;
	mapping->start = start;
}

/* The kernel merges the end of .bss with anonymous memory after it. They are two things to us. */
static struct mapping part_at(const struct layout *layout, struct mapping mapping, uint64_t addr)
{
	const struct module *owner = layout_module_at(layout, mapping.start);
	uint64_t end = owner != NULL ? owner->info.addr + owner->info.size : 0;
	if (end <= mapping.start || end >= mapping.end)
		return mapping;
	if (addr < end)
		mapping.end = end;
	else
		move_start(&mapping, end);
	return mapping;
}

int mapping_find(struct view *view, uint64_t addr, struct owned_mapping *found)
{
	struct module *module;
	int error = view_memory_at(view, addr, &module);
	if (error < 0)
		return error;

	/* An object owns what its program headers cover, even a page that was unmapped later. */
	const struct mapping *mapping = layout_mapping_at(view->layout, addr);
	uint64_t page = align_down(addr, (uint64_t)getpagesize());
	struct mapping part = { .start = page, .end = page + (uint64_t)getpagesize() };
	if (mapping != NULL)
		part = part_at(view->layout, *mapping, addr);

	if (module != NULL)
		move_start(&part, MAX(part.start, module->info.addr));
	*found = (struct owned_mapping){ part, module != NULL ? module
							      : layout_owner(view->layout, &part) };
	return 0;
}

/* An object's anonymous parts, such as the end of .bss, count as its file's. */
static const struct mapping *file_of(const struct owned_mapping *found)
{
	return found->mapping.inode == 0 && found->owner != NULL ? &found->owner->lowest
								 : &found->mapping;
}

EXPORT int proc_get_mapping(struct proc_handle *handle, uint64_t addr, struct proc_mapping *result)
{
	if (handle == NULL || result == NULL)
		return api_result(fail_null());
	if (result->size < SMALLEST_MAPPING || result->size > 4 * KIB)
		return api_result(fail(EINVAL, "the mapping's size is %zu; set it to its sizeof",
				       result->size));

	SCOPED_VIEW(view, handle->space);
	struct owned_mapping found;
	int error = mapping_find(&view, addr, &found);
	if (error < 0)
		return api_result(error);

	const struct proc_mapping described = {
		.size = result->size,
		.object = found.owner != NULL ? module_lend(found.owner) : NULL,
		.addr = found.mapping.start,
		.length = found.mapping.end - found.mapping.start,
		.file_offset = found.mapping.inode != 0 ? found.mapping.file_offset : PROC_UNKNOWN,
		.device = file_of(&found)->device,
		.inode = file_of(&found)->inode,
		.flags = found.mapping.flags,
	};
	api_copy_results(result, result->size, &described, sizeof(described), 1);
	return 0;
}

static int find_path(struct space *space, uint64_t addr, char path[PATH_MAX])
{
	SCOPED_VIEW(view, space);
	struct owned_mapping found;
	int error = mapping_find(&view, addr, &found);
	if (error < 0)
		return error;
	if (file_of(&found)->inode == 0)
		return fail(ENOENT, "no file is mapped at %#" PRIx64, addr);
	if (found.owner != NULL && mapping_same_file(file_of(&found), &found.owner->lowest))
		return space_file_path(space, found.owner, path);
	return target_mapping_path(space_target(space), &found.mapping, path);
}

EXPORT int proc_mapping_path(struct proc_handle *handle, uint64_t addr, char *path, size_t size)
{
	char found[PATH_MAX];
	int error = handle != NULL && path != NULL ? find_path(handle->space, addr, found)
						   : fail_null();
	if (error == 0 && strlen(found) >= size)
		error = fail(ERANGE, "the path needs %zu bytes", strlen(found) + 1);
	if (error == 0)
		text_copy(path, size, found);
	return api_result(error);
}
