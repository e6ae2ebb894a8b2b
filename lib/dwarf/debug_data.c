/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/debug_data.h"

#include "base/error.h"
#include "base/log.h"

/* Up to this size, a file's sections cost less to copy at once than in pieces. Fuzzers lower it. */
#ifndef SMALL_DWARF
#define SMALL_DWARF (256 * KIB)
#endif

/* Many DIEs can name one string, and each looks for its end. Real ones stay far below. */
#define MAX_STRING_SIZE MIB

static const struct {
	const char *whole;
	const char *split; /* NULL if a split unit uses the main file's */
} section_names[DEBUG_SECTIONS] = {
	[DEBUG_ARANGES] = { ".debug_aranges", NULL },
	[DEBUG_INFO] = { ".debug_info", ".debug_info.dwo" },
	[DEBUG_LINE] = { ".debug_line", NULL },
	[DEBUG_ABBREV] = { ".debug_abbrev", ".debug_abbrev.dwo" },
	[DEBUG_STR] = { ".debug_str", ".debug_str.dwo" },
	[DEBUG_STR_OFFSETS] = { ".debug_str_offsets", ".debug_str_offsets.dwo" },
	[DEBUG_LINE_STR] = { ".debug_line_str", NULL },
	[DEBUG_ADDR] = { ".debug_addr", NULL },
	[DEBUG_RNGLISTS] = { ".debug_rnglists", ".debug_rnglists.dwo" },
	[DEBUG_RANGES] = { ".debug_ranges", NULL },
	[DEBUG_LOCLISTS] = { ".debug_loclists", ".debug_loclists.dwo" },
	[DEBUG_LOC] = { ".debug_loc", ".debug_loc.dwo" },
};

static void drop_sections(struct debug_data *data, size_t first, size_t end)
{
	for (size_t i = first; i < end; i++)
		section_cache_deinit(&data->sections[i]);
}

/* Returns the size of the sections from `first` to before `end`, once they are unpacked. */
static uint64_t total_size(const struct section_data *found, size_t first, size_t end)
{
	uint64_t total = 0;
	for (size_t i = first; i < end; i++)
		total += found[i].size;
	return total;
}

static int add_section(struct section_cache *section, const struct section_data *found,
		       bool is_cached, bool is_small)
{
	if (found->size == 0)
		return 0;
	if (is_small || found->packing != PACKING_NONE)
		return section_cache_init_whole(section, found);
	if (is_cached)
		return section_cache_init(section, found);
	section->data = *found;
	return 0;
}

/* Adds all of the sections from `first` to before `end`, or none. */
static int add_sections(struct debug_data *data, size_t first, size_t end)
{
	struct section_data found[DEBUG_SECTIONS] = { 0 };
	int error = 0;
	for (size_t i = first; error == 0 && i < end; i++) {
		const char *name = data->is_split ? section_names[i].split : section_names[i].whole;
		error = name != NULL ? section_data_find(data->image, name, &found[i]) : 0;
	}
	if (error == 0 && first == DEBUG_INFO && found[DEBUG_INFO].size == 0)
		return -ENOENT;

	bool is_small = total_size(found, first, end) <= SMALL_DWARF;
	for (size_t i = first; error == 0 && i < end; i++)
		error = add_section(&data->sections[i], &found[i], i > DEBUG_LINE, is_small);
	if (error < 0)
		drop_sections(data, first, end);
	for (size_t i = first; i < end; i++)
		data->memory += data->sections[i].filled;
	return error;
}

/* The same for sections that most answers can do without. Damaged ones are left empty. */
static int add_optional_sections(struct debug_data *data, size_t first, size_t end,
				 const char *what)
{
	int error = add_sections(data, first, end);
	if (error != -ENOEXEC && error != -ENOTSUP)
		return error;
	log_line("%s: its %s are skipped: %s", image_label(data->image), what, error_message());
	return 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): it is written through `data` */
int debug_data_init(struct debug_data *data, struct image *image, bool is_split, int *failure)
{
	*data = (struct debug_data){ .image = image_hold(image),
				     .is_split = is_split,
				     .failure = failure };
	int error = add_sections(data, DEBUG_INFO, DEBUG_LOCLISTS);
	if (error == 0)
		error = add_optional_sections(data, DEBUG_ARANGES, DEBUG_INFO, "address ranges");
	if (error < 0)
		debug_data_deinit(data);
	return error;
}

void debug_data_deinit(struct debug_data *data)
{
	debug_data_close(data);
	drop_sections(data, 0, DEBUG_SECTIONS);
	image_release(data->image);
	*data = (struct debug_data){ 0 };
}

int debug_data_add_locations(struct debug_data *data)
{
	if (data->has_locations)
		return 0;
	int error = add_optional_sections(data, DEBUG_LOCLISTS, DEBUG_SECTIONS, "location lists");
	data->has_locations = error == 0;
	return debug_data_note(data, error);
}

void debug_data_close(struct debug_data *data)
{
	if (data->reader.pinned != NULL)
		pinned_reader_deinit(&data->reader);
	data->reader.pinned = NULL;
}

int debug_data_note(const struct debug_data *data, int error)
{
	if (*data->failure == 0 && error != -ENOEXEC)
		*data->failure = error;
	return error;
}

static const struct pinned_reader *open_reader(struct debug_data *data)
{
	const struct pinned_file *pinned = &data->image->pinned;
	if (data->reader.pinned == NULL)
		pinned_reader_init(&data->reader, pinned, pinned->size);
	return &data->reader;
}

static NEVER_INLINE int fill(struct debug_data *data, struct section_cache *cache, uint64_t offset,
			     size_t size)
{
	if (*data->failure != 0)
		return *data->failure;
	size_t before = cache->filled;
	int error = section_cache_fill(cache, open_reader(data), offset, size);
	data->memory += cache->filled - before;
	return debug_data_note(data, error);
}

struct cursor debug_data_at(struct debug_data *data, enum debug_section section, uint64_t offset,
			    size_t size)
{
	struct section_cache *cache = &data->sections[section];
	if (offset >= cache->data.size)
		return (struct cursor){ 0 };

	size = MIN(size, cache->data.size - offset);
	if (UNLIKELY(!section_cache_has(cache, offset, size)) &&
	    fill(data, cache, offset, size) < 0)
		return (struct cursor){ 0 };
	return image_cursor(data->image, (const char *)cache->copy.bytes + offset, size);
}

const char *debug_data_string(struct debug_data *data, enum debug_section section, uint64_t offset)
{
	for (uint64_t at = offset; at - offset < MAX_STRING_SIZE;) {
		struct cursor chunk = debug_data_at(data, section, at,
						    SECTION_CHUNK_SIZE - at % SECTION_CHUNK_SIZE);
		if (chunk.size == 0)
			return NULL;
		if (memchr(chunk.bytes, '\0', chunk.size) != NULL)
			return (const char *)data->sections[section].copy.bytes + offset;
		at += chunk.size;
	}
	return NULL;
}

bool debug_data_item(struct debug_data *data, enum debug_section section, uint64_t base,
		     uint64_t index, size_t size, uint64_t *item)
{
	if (index > UINT32_MAX || base > debug_data_size(data, section))
		return false;
	struct cursor bytes = debug_data_at(data, section, base + index * size, size);
	*item = cursor_uint(&bytes, size);
	return !bytes.failed;
}

static bool is_whole(const struct section_cache *cache)
{
	return cache->filled == cache->data.size;
}

static int check_bounds(const struct debug_data *data, enum debug_section section, uint64_t offset,
			uint64_t size)
{
	if (!fits(offset, size, debug_data_size(data, section)))
		return fail(ENOEXEC, "its %s is cut short", section_names[section].whole);
	return 0;
}

int debug_data_copy(struct debug_data *data, enum debug_section section, uint64_t offset,
		    void *buffer, size_t size)
{
	const struct section_cache *cache = &data->sections[section];
	int error = check_bounds(data, section, offset, size);
	if (error < 0 || size == 0)
		return error;
	if (is_whole(cache)) {
		memcpy(buffer, (const char *)cache->copy.bytes + offset, size);
		return 0;
	}
	return debug_data_note(data,
			       pinned_reader_read(open_reader(data),
						  cache->data.file_offset + offset, buffer, size));
}

int debug_data_read(struct debug_data *data, enum debug_section section, uint64_t offset,
		    uint64_t size, struct debug_bytes *bytes)
{
	*bytes = (struct debug_bytes){ 0 };
	int error = check_bounds(data, section, offset, size);
	if (error < 0 || size == 0)
		return error;
	if (is_whole(&data->sections[section])) {
		bytes->cursor = debug_data_at(data, section, offset, size);
		return 0;
	}

	AUTO_FREE void *copy = malloc(size);
	error = copy != NULL ? debug_data_copy(data, section, offset, copy, size)
			     : debug_data_note(data, fail_memory());
	if (error == 0) {
		bytes->cursor = image_cursor(data->image, copy, size);
		bytes->copy = TAKE(copy);
	}
	return error;
}

void debug_bytes_deinit(struct debug_bytes *bytes)
{
	free(bytes->copy);
	*bytes = (struct debug_bytes){ 0 };
}
