/* SPDX-License-Identifier: BSD-2-Clause */
/* Naming addresses later or elsewhere, from a build ID and a file offset. */
#include <inttypes.h>

#include "api/api.h"
#include "elf/offsets.h"
#include "target/file/file.h"

static int open_build_id(const char *hex, const struct proc_options *given,
			 struct proc_handle **handle)
{
	struct proc_options options;
	struct target *target;
	int error = hex != NULL ? api_copy_open_options(&options, given) : fail_null();
	if (error == 0)
		error = file_target_create_by_build_id(hex, &options, &target);
	return error != 0 ? error : handle_create(target, &options, handle);
}

EXPORT struct proc_handle *proc_open_build_id(const char *hex, const struct proc_options *options)
{
	struct proc_handle *handle = NULL;
	int error = open_build_id(hex, options, &handle);
	return error < 0 ? api_null(error) : handle;
}

static int offset_to_addr(const struct module *module, uint64_t file_offset, uint64_t *addr)
{
	const char *path = module->info.path;
	const struct image *image = module->object != NULL ? object_image(module->object) : NULL;
	if (image == NULL)
		return fail(ENOENT, "%s has no ELF file that could be read", path);

	uint64_t vaddr;
	if (offsets_to_vaddr(image, file_offset, &vaddr)) {
		*addr = vaddr + module->info.bias;
		return 0;
	}
	if (offsets_is_debug_only(image))
		return fail(ENOENT,
			    "%s is a debug file, and does not tell where offset %#" PRIx64
			    " is loaded",
			    path, file_offset);
	return fail(ENOENT, "offset %#" PRIx64 " of %s is not loaded", file_offset, path);
}

EXPORT int proc_offset2addr(struct proc_handle *handle, const struct proc_object *object,
			    uint64_t file_offset, uint64_t *addr)
{
	if (handle == NULL || object == NULL || addr == NULL)
		return api_result(fail_null());

	uint64_t found;
	int error = offset_to_addr(module_from_proc_object(object), file_offset, &found);
	if (error < 0)
		return api_result(error);

	/* Another object may lie there in this handle, and would lend the offset a wrong name. */
	SCOPED_VIEW(view, handle->space);
	if (layout_module_at(view.layout, found) != module_from_proc_object(object))
		return api_result(fail(ENOENT,
				       "offset %#" PRIx64 " of %s has no address in this handle",
				       file_offset, object->path));
	*addr = found;
	return 0;
}
