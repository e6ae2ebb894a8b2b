/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/file/file_list.h"

#include <string.h>

#include "base/error.h"

struct file_target {
	struct target target;
	struct file_list files;
	const char *sysroot; /* or NULL */
};

/* Points `*text` at the list's own copy, unless it is NULL. */
static bool keep_string(struct file_list *list, const char **text)
{
	if (*text == NULL)
		return true;
	*text = arena_copy(&list->strings, *text, strlen(*text));
	return *text != NULL;
}

int file_list_add(struct file_list *list, struct listed_file file)
{
	if (!keep_string(list, &file.path) || !keep_string(list, &file.loaded_as) ||
	    !keep_string(list, &file.problem))
		return fail_memory();

	int error = VECTOR_PUSH(&list->all, file);
	if (error == 0)
		object_hold(file.object);
	return error;
}

void file_list_deinit(struct file_list *list)
{
	VECTOR_FOR(file, &list->all)
		object_release(file->object);
	free(list->all.items);
	arena_deinit(&list->strings);
}

static void destroy(struct target *target)
{
	file_list_deinit(&((struct file_target *)target)->files);
	free(target);
}

/* ELF wants segments in ascending order. One that is not is left out, so that none overlap. */
static int map_segments(const struct listed_file *program, struct mappings *mappings)
{
	const struct image *image = object_image(program->object);
	uint64_t end = 0;
	VECTOR_FOR(segment, &image->segments) {
		struct mapping mapping;
		if (!mapping_of_segment(image, segment, program->path, &mapping) ||
		    mapping.start < end)
			continue;
		int error = mappings_append(mappings, mapping, strlen(mapping.path));
		if (error < 0)
			return error;
		end = mapping.end;
	}
	return 0;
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
	int error = map_segments(&files->all.items[0], mappings);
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

	struct file_target *file = keep_string(list, &sysroot) ? malloc(sizeof(*file)) : NULL;
	if (file == NULL)
		return fail_memory();
	*file = (struct file_target){ { .ops = &ops, .state = PS_IDLE }, *list, sysroot };
	*list = (struct file_list){ 0 };
	*target = &file->target;
	return 0;
}
