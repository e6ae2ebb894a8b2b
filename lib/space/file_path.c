/* SPDX-License-Identifier: BSD-2-Clause */
/* A path for a module's file that the kernel can open for us, as a uprobe needs. */
#include "base/error.h"
#include "base/text.h"
#include "space/space.h"
#include "target/live/locate.h"

int space_mapping_path(struct space *space, const struct mapping *mapping, char path[PATH_MAX])
{
	CLEANUP(locator_deinit) struct locator locator;
	int error = locator_init(&locator, space_process(space));
	if (error < 0)
		return error;

	struct mapped_file file;
	locate_describe(&locator, mapping, NULL, &file);
	return locate_path(&locator, &file, path);
}

static int path_in_process(struct space *space, const struct module *module, char path[PATH_MAX])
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
	return space_mapping_path(space, mapping, path);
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
	int error = space_process(space) != NULL ? path_in_process(space, module, path) : -ENOENT;
	return error == 0 || error_is_shortage(error) ? error : path_as_pinned(module, path);
}
