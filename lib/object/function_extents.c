/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/function_extents.h"

#include "base/error.h"
#include "base/log.h"
#include "base/spans.h"
#include "elf/section_cache.h"
#include "unwind/cfi.h"
#include "unwind/cfi_sections.h"

struct frames {
	/* The file's own search table, if it has one, and the entries that it leads to. */
	struct cfi_header header;
	struct section_cache table;
	struct section_cache eh_frame;

	/* Whatever no table lists: .debug_frame, and the .eh_frame of a static program. */
	struct spans unlisted;
};

static int read_entry(struct section_cache *section, uint64_t position, struct cfi_entry *entry)
{
	struct cursor bytes;
	int error = section_cache_read(section, position, CFI_ENTRY_SIZE, &bytes);
	if (error < 0)
		return error;
	return cfi_parse_entry(&section->data, position, bytes, entry) ? 0 : -ENOENT;
}

static int read_extent(struct section_cache *section, const struct cfi_entry *fde,
		       uint64_t *start_vaddr, uint64_t *size)
{
	struct cfi_entry cie;
	int error = read_entry(section, fde->cie_position, &cie);
	if (error < 0)
		return error;
	return cfi_parse_extent(&section->data, fde, &cie, start_vaddr, size) ? 0 : -ENOENT;
}

static int add_extent(struct spans *spans, struct section_cache *section,
		      const struct cfi_entry *fde)
{
	uint64_t start;
	uint64_t size;
	int error = read_extent(section, fde, &start, &size);
	if (error < 0)
		return error == -ENOENT ? 0 : error;
	if (!image_has_code_at(section->data.image, start))
		return 0;
	return spans_add(spans, start, start + size, 0);
}

static int scan_section(struct spans *spans, const struct section_data *data)
{
	if (data->size == 0)
		return 0;

	CLEANUP(section_cache_deinit) struct section_cache section;
	int error = section_cache_init(&section, data);
	struct cfi_entry entry = { 0 };
	while (error == 0) {
		error = read_entry(&section, entry.next_position, &entry);
		if (error == 0 && entry.is_fde)
			error = add_extent(spans, &section, &entry);
	}
	return error == -ENOENT ? 0 : error;
}

static int open_eh_frame(struct frames *frames, const struct image *image)
{
	struct section_data table;
	struct section_data eh_frame;
	struct cursor bytes;
	int error = cfi_find_eh_frame(image, &table, &eh_frame);
	if (error == 0)
		error = section_cache_init(&frames->table, &table);
	if (error == 0)
		error = section_cache_read(&frames->table, 0, CFI_HEADER_SIZE, &bytes);
	if (error != 0)
		return error;

	struct cfi_header header;
	if (!cfi_parse_header(&table, bytes, &header) || header.rows == 0)
		return scan_section(&frames->unlisted, &eh_frame);
	error = section_cache_init(&frames->eh_frame, &eh_frame);
	if (error == 0)
		frames->header = header;
	return error;
}

static int open_debug_frame(struct frames *frames, const struct object_file *object)
{
	struct section_data debug_frame;
	int error = cfi_find_debug_frame(object_image(object), object_debug_image(object),
					 &debug_frame);
	return error < 0 ? error : scan_section(&frames->unlisted, &debug_frame);
}

static int forgive_damage(int error)
{
	if (error == 0 || error_is_shortage(error))
		return error;
	log_line("passing over unwind data: %s", error_message());
	return 0;
}

static void frames_destroy(void *data)
{
	struct frames *frames = data;
	section_cache_deinit(&frames->table);
	section_cache_deinit(&frames->eh_frame);
	spans_deinit(&frames->unlisted);
	free(frames);
}

static int frames_create(struct object_file *object, void **data)
{
	struct frames *frames = calloc(1, sizeof(*frames));
	if (frames == NULL)
		return fail_memory();

	int error = forgive_damage(open_eh_frame(frames, object_image(object)));
	if (error == 0)
		error = forgive_damage(open_debug_frame(frames, object));
	if (error < 0) {
		frames_destroy(frames);
		return error;
	}
	spans_seal(&frames->unlisted);
	*data = frames;
	return 0;
}

static size_t frames_memory(const void *data)
{
	const struct frames *frames = data;
	return frames->table.copy.size + frames->eh_frame.copy.size +
	       spans_memory(&frames->unlisted);
}

static const struct lazy_part frames_part = { frames_create, frames_destroy, frames_memory };

static int read_cell(struct frames *frames, uint64_t row, enum cfi_column column, uint64_t *vaddr)
{
	struct cursor cell;
	uint64_t position = cfi_cell_position(&frames->header, row, column);
	int error = section_cache_read(&frames->table, position, 4, &cell);
	if (error < 0)
		return error;
	*vaddr = frames->table.data.vaddr + (uint64_t)cursor_int(&cell, 4);
	return 0;
}

/* Finds the FDE of the last function that starts at or before `vaddr`. */
static int search_table(struct frames *frames, uint64_t vaddr, uint64_t *fde_vaddr)
{
	uint64_t low = 0;
	uint64_t high = frames->header.rows;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		uint64_t start;
		int error = read_cell(frames, middle, CFI_COLUMN_FUNCTION, &start);
		if (error < 0)
			return error;
		if (start <= vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? read_cell(frames, low - 1, CFI_COLUMN_FDE, fde_vaddr) : -ENOENT;
}

static int find_listed(struct frames *frames, uint64_t vaddr, struct span *function)
{
	uint64_t fde_vaddr;
	uint64_t size;
	struct cfi_entry fde;
	struct section_cache *section = &frames->eh_frame;
	int error = search_table(frames, vaddr, &fde_vaddr);
	if (error == 0)
		error = read_entry(section, fde_vaddr - section->data.vaddr, &fde);
	if (error == 0)
		error = read_extent(section, &fde, &function->start, &size);
	if (error != 0)
		return error;
	function->end = function->start + size;
	return vaddr - function->start < size ? 0 : -ENOENT;
}

int frames_function_at(struct object_file *object, uint64_t vaddr, uint64_t *start_vaddr,
		       uint64_t *size)
{
	void *data;
	int error = object_lazy_part(object, &frames_part, &data);
	if (error < 0)
		return error;

	struct frames *frames = data;
	struct span listed;
	error = find_listed(frames, vaddr, &listed);
	if (error_is_shortage(error))
		return error;
	const struct span *function = error == 0 ? &listed : spans_find(&frames->unlisted, vaddr);
	if (function == NULL)
		return -ENOENT;
	*start_vaddr = function->start;
	*size = function->end - function->start;
	return 0;
}
