/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/mapping.h"

#include <libproc.h>
#include <string.h>

#include "base/error.h"

/* How far back to look for an object's first mapping. Most have five; mprotect() can add more. */
#define MAX_LOOK_BACK 4096

bool mapping_is_vdso(const struct mapping *mapping)
{
	return mapping->inode == 0 && strcmp(mapping->path, VDSO_PATH) == 0;
}

void mapping_restore_newlines(char *path)
{
	const size_t length = strlen(ESCAPED_NEWLINE);
	for (char *at = path; (at = strstr(at, ESCAPED_NEWLINE)) != NULL; *at = '\n')
		memmove(at + 1, at + length, strlen(at + length) + 1);
}

uint8_t mapping_flags_of(const GElf_Phdr *segment)
{
	return (uint8_t)(((segment->p_flags & PF_R) != 0 ? MA_READ : 0) |
			 ((segment->p_flags & PF_W) != 0 ? MA_WRITE : 0) |
			 ((segment->p_flags & PF_X) != 0 ? MA_EXEC : 0));
}

bool mapping_of_segment(const struct image *image, const GElf_Phdr *segment, const char *path,
			struct mapping *mapping)
{
	*mapping = (struct mapping){
		.start = segment->p_vaddr,
		.end = segment->p_vaddr + segment->p_memsz,
		.file_offset = segment->p_offset,
		.device = image->pinned.status.st_dev,
		.inode = image->pinned.status.st_ino,
		.path = path,
		.flags = mapping_flags_of(segment) | MA_COW,
	};
	return segment->p_type == PT_LOAD && mapping->start < mapping->end;
}

void mappings_deinit(struct mappings *mappings)
{
	free(mappings->items);
	arena_deinit(&mappings->paths);
}

/* Most mappings have no path, or that of the one before. */
static const char *keep_path(struct mappings *mappings, const char *path, size_t length)
{
	if (length == 0)
		return "";
	if (mappings->count > 0) {
		const char *last = mappings->items[mappings->count - 1].path;
		if (strnlen(last, length + 1) == length && memcmp(last, path, length) == 0)
			return last;
	}
	return arena_copy(&mappings->paths, path, length);
}

int mappings_append(struct mappings *mappings, struct mapping mapping, size_t length)
{
	mapping.path = keep_path(mappings, mapping.path, length);
	return mapping.path != NULL ? VECTOR_PUSH(mappings, mapping) : fail_memory();
}

static int compare_mapping(const void *key, const void *item)
{
	uint64_t addr = *(const uint64_t *)key;
	const struct mapping *mapping = item;
	return (addr >= mapping->end) - (addr < mapping->start);
}

const struct mapping *mappings_at(const struct mappings *mappings, uint64_t addr)
{
	return VECTOR_SEARCH(mappings, &addr, compare_mapping);
}

/* lld packs a small file's segments into one page, so several mappings in a row have offset 0. */
const struct mapping *mappings_header_of(const struct mappings *mappings,
					 const struct mapping *mapping)
{
	/* The vDSO has no file, and the anonymous mappings below it are no part of it. */
	if (mapping->inode == 0)
		return mapping;

	const struct mapping *header = NULL;
	size_t before = MIN((size_t)(mapping - mappings->items), MAX_LOOK_BACK);
	for (size_t i = 0; i <= before; i++) {
		const struct mapping *at = mapping - i;
		bool has_header = mapping_same_file(at, mapping) && at->file_offset == 0;
		if (header != NULL &&
		    (!has_header || at->end != header->start || (at->flags & MA_WRITE)))
			break;
		if (has_header)
			header = at;
	}
	return header;
}
