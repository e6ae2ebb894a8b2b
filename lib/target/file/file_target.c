/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/file/file_target.h"

#include <string.h>

#include "base/error.h"

struct file_target {
	struct target target;
	struct file_list files;
	char *sysroot; /* or NULL */
};

static void destroy(struct target *target)
{
	file_list_deinit(&((struct file_target *)target)->files);
	free(((struct file_target *)target)->sysroot);
	free(target);
}

static void destroy_snapshot(struct snapshot *snapshot)
{
	free(snapshot);
}

static int open_snapshot(struct target *target, struct mappings *mappings,
			 struct snapshot **snapshot)
{
	static const struct snapshot_ops ops = { .destroy = destroy_snapshot };

	const struct file_list *files = &((struct file_target *)target)->files;
	int error = file_list_map(files, mappings);
	if (error < 0)
		return error;

	const struct image *program = object_image(files->all.items[0].object);
	*snapshot = malloc(sizeof(**snapshot));
	if (*snapshot == NULL)
		return fail_memory();
	**snapshot = (struct snapshot){ .ops = &ops,
					.mappings = mappings,
					.arch = image_arch(program),
					.listed = files->all.items,
					.listed_count = files->all.count };
	return 0;
}

static int open_root(struct target *target, struct owned_root *root)
{
	return owned_root_init_folder(root, ((struct file_target *)target)->sysroot);
}

int file_list_into_target(struct file_list *list, const char *sysroot, struct target **target)
{
	static const struct target_ops ops = { .destroy = destroy,
					       .open_snapshot = open_snapshot,
					       .open_root = open_root };

	AUTO_FREE char *copy = sysroot != NULL ? strdup(sysroot) : NULL;
	struct file_target *file = sysroot == NULL || copy != NULL ? malloc(sizeof(*file)) : NULL;
	if (file == NULL)
		return fail_memory();
	*file = (struct file_target){ { .ops = &ops, .state = PS_IDLE }, *list, TAKE(copy) };
	*list = (struct file_list){ 0 };
	*target = &file->target;
	return 0;
}
