/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/file_list.h"

#include <string.h>

#include "base/error.h"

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

static int add_mappings(const struct listed_file *file, struct mappings *mappings)
{
	const struct image *image = object_image(file->object);
	VECTOR_FOR(segment, &image->segments) {
		struct mapping mapping;
		if (!mapping_of_segment(image, segment, file->path, &mapping))
			continue;
		mapping.start += file->bias;
		mapping.end += file->bias;
		int error = mappings_append(mappings, mapping, strlen(mapping.path));
		if (error < 0)
			return error;
	}
	return 0;
}

static int compare_mappings(const void *left, const void *right)
{
	const struct mapping *a = left;
	const struct mapping *b = right;
	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->end, a->end);
}

/* ELF wants segments in ascending order, but a vmlinux has one at address 0 among the others. */
int file_list_map(const struct file_list *list, struct mappings *mappings)
{
	VECTOR_FOR(file, &list->all) {
		int error = file == list->all.items || file->is_loaded
				    ? add_mappings(file, mappings)
				    : 0;
		if (error < 0)
			return error;
	}
	VECTOR_SORT(mappings, compare_mappings);

	size_t kept = 0;
	VECTOR_FOR(mapping, mappings) {
		if (kept == 0 || mapping->start >= mappings->items[kept - 1].end)
			mappings->items[kept++] = *mapping;
	}
	mappings->count = kept;
	return 0;
}
