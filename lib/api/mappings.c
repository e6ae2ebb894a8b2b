/* SPDX-License-Identifier: BSD-2-Clause */
/* Describing mappings, and finding their files. */
#include <inttypes.h>

#include "api/api.h"
#include "base/text.h"
#include "space/mapping_kind.h"

/* The first release's struct proc_mapping ends here. */
#define SMALLEST_MAPPING (offsetof(struct proc_mapping, flags) + sizeof(unsigned))

/* An object's anonymous parts, such as the end of .bss, count as its file's. */
static const struct mapping *file_of(const struct owned_mapping *found)
{
	return found->mapping.inode == 0 && found->owner != NULL ? &found->owner->lowest
								 : &found->mapping;
}

static int describe(struct classifier *classifier, const struct owned_mapping *found,
		    struct proc_mapping *result)
{
	const struct mapping *file = file_of(found);
	bool has_numbers = file->device != UNKNOWN_DEVICE;
	*result = (struct proc_mapping){
		.size = sizeof(*result),
		.object = found->owner != NULL ? module_to_proc_object(found->owner) : NULL,
		.addr = found->mapping.start,
		.length = found->mapping.end - found->mapping.start,
		.file_offset =
			found->mapping.inode != 0 ? found->mapping.file_offset : PROC_UNKNOWN,
		.device = has_numbers ? file->device : 0,
		.inode = has_numbers ? file->inode : 0,
		.flags = found->mapping.flags,
	};
	return classify_mapping(classifier, found, result);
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

	CLEANUP(classifier_deinit) struct classifier classifier = { .view = &view };
	struct proc_mapping described;
	error = describe(&classifier, &found, &described);
	described.size = result->size;
	if (error == 0)
		api_copy_results(result, result->size, &described, sizeof(described), 1);
	return api_result(error);
}

EXPORT int proc_visit_mappings(struct proc_handle *handle, proc_mapping_f *visit, void *arg)
{
	int error = handle == NULL || visit == NULL ? fail_null()
		    : handle->target->pid == 0	    ? need_memory(handle)
						    : 0;
	if (error == 0 && target_can_change(handle->target))
		error = space_refresh(handle->space);
	if (error != 0)
		return api_result(error);

	SCOPED_VIEW(view, handle->space);
	CLEANUP(classifier_deinit) struct classifier classifier = { .view = &view };
	VECTOR_FOR(mapping, &view.layout->mappings) {
		for (uint64_t addr = mapping->start; addr < mapping->end;) {
			struct owned_mapping part = mapping_part_from(view.layout, mapping, addr);
			struct proc_mapping described;
			error = describe(&classifier, &part, &described);
			int result = error == 0 ? visit(arg, &described, file_of(&part)->path)
						: api_result(error);
			if (result != 0)
				return result;
			addr = part.mapping.end;
		}
	}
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
