/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The debug sections of one file. They can have gigabytes, of which a question needs a few pages,
 * so they are read as they are needed. Small ones and compressed ones are copied whole at the
 * start. The owner serializes access. A zeroed structure stands for a file without DWARF.
 *
 * Any read can fail, as when memory is short or the file has been overwritten. To a parser that
 * looks like absent data, and it would give half an answer. So the first failure is kept, as a
 * stream keeps its error, and nothing that was parsed may be used or cached before
 * debug_data_check().
 */
#ifndef DWARF_DEBUG_DATA_H
#define DWARF_DEBUG_DATA_H

#include "elf/section_cache.h"

enum debug_section {
	/* These are not cached, so debug_data_at() cannot read them. */
	DEBUG_ARANGES,
	DEBUG_INFO,
	DEBUG_LINE,

	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_LINE_STR,
	DEBUG_ADDR,
	DEBUG_RNGLISTS,
	DEBUG_RANGES,

	/* These two are empty until debug_data_add_locations(). */
	DEBUG_LOCLISTS,
	DEBUG_LOC,
	DEBUG_SECTIONS
};

struct debug_data {
	struct image *image; /* a reference */
	bool is_split;	     /* it is a .dwo file */
	bool has_locations;
	struct section_cache sections[DEBUG_SECTIONS];
	size_t memory;		     /* what the sections have cached */
	struct pinned_reader reader; /* open from the first read until debug_data_close() */
	int *failure;		     /* shared by the files that refer to each other */
};

/* Returns -ENOENT, with no error message, if the image has no DWARF. */
int debug_data_init(struct debug_data *data, struct image *image, bool is_split, int *failure);
void debug_data_deinit(struct debug_data *data);

/* Adds the location lists, which only tracing needs. Damaged ones are logged and left empty. */
int debug_data_add_locations(struct debug_data *data);

/* Closes the descriptor that reads may have opened. Call it when a question has been answered. */
void debug_data_close(struct debug_data *data);

/* Keeps `error` as the failure, unless it is 0 or -ENOEXEC, which stands for damage. Returns it. */
int debug_data_note(const struct debug_data *data, int error);

/* Returns the failure if there has been one, or else `result`. */
static inline int debug_data_check(const struct debug_data *data, int result)
{
	return *data->failure != 0 ? *data->failure : result;
}

static inline uint64_t debug_data_size(const struct debug_data *data, enum debug_section section)
{
	return data->sections[section].data.size;
}

/*
 * Returns a cursor over `size` bytes, or over fewer if the section ends first or cannot be read.
 * The bytes last as long as `data`, and so do those of debug_data_string().
 */
struct cursor debug_data_at(struct debug_data *data, enum debug_section section, uint64_t offset,
			    size_t size);

/* Returns NULL if there is no terminated string at `offset`. */
const char *debug_data_string(struct debug_data *data, enum debug_section section, uint64_t offset);

/* Reads item `index` of a table at `base`, whose items are integers of `size` bytes. */
bool debug_data_item(struct debug_data *data, enum debug_section section, uint64_t base,
		     uint64_t index, size_t size, uint64_t *item);

/* Copies bytes for the caller, and keeps none. -ENOEXEC if they do not lie in the section. */
int debug_data_copy(struct debug_data *data, enum debug_section section, uint64_t offset,
		    void *buffer, size_t size);

/* Bytes of a section that are needed for a while. A zeroed structure is empty. */
struct debug_bytes {
	struct cursor cursor;
	void *copy; /* a heap block, or NULL if the whole section is in memory anyway */
};

int debug_data_read(struct debug_data *data, enum debug_section section, uint64_t offset,
		    uint64_t size, struct debug_bytes *bytes);
void debug_bytes_deinit(struct debug_bytes *bytes);

#endif
