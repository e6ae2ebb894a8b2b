/* SPDX-License-Identifier: BSD-2-Clause */
/* A path for a module's file that the kernel can open for us, as a uprobe needs. */
#include "base/error.h"
#include "base/text.h"
#include "space/space.h"

static int path_as_mapped(struct space *space, const struct module *module, char path[PATH_MAX])
{
	SCOPED_VIEW(view, space);
	const struct mapping *mapping = NULL;
	for (uint64_t addr = module->info.addr; addr - module->info.addr < module->info.size;
	     addr = mapping->end) {
		mapping = layout_mapping_at(view.layout, addr);
		if (mapping == NULL || mapping_same_file(mapping, &module->lowest))
			break;
	}
	if (mapping == NULL || mapping->inode == 0 || !mapping_same_file(mapping, &module->lowest))
		return fail(ENOENT, "%s is not mapped from a file", module->info.path);
	return target_mapping_path(space_target(space), mapping, path);
}

static int path_as_pinned(const struct module *module, char path[PATH_MAX])
{
	const struct pinned_file *pinned =
		module->object != NULL ? &object_image(module->object)->pinned : NULL;
	if (pinned != NULL && pinned_file_is_at(pinned, module->info.path))
		text_copy(path, PATH_MAX, module->info.path);
	else if (pinned != NULL && pinned_file_is_at(pinned, pinned->path))
		text_copy(path, PATH_MAX, pinned->path);
	else
		return fail(ENOENT, "no path leads to %s", module->info.path);
	return 0;
}

int space_file_path(struct space *space, const struct module *module, char path[PATH_MAX])
{
	int error = path_as_mapped(space, module, path);
	return error == 0 || error_is_shortage(error) ? error : path_as_pinned(module, path);
}
