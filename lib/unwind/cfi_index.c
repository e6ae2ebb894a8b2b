/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/cfi_index.h"

#include "base/error.h"
#include "base/log.h"
#include "base/spans.h"
#include "elf/section_cache.h"
#include "unwind/cfi_sections.h"

struct frame_section {
	struct section_cache bytes;
	struct spans functions; /* with their FDEs' positions; empty if there is a search table */
};

struct cfi_index {
	/* The search table of .eh_frame_hdr. Static programs often lack it. */
	struct cfi_header header;
	struct section_cache table;

	struct frame_section eh_frame;
	struct frame_section debug_frame;
	bool is_partial; /* a file had changed before the index was made */
};

static int read_entry(struct section_cache *section, uint64_t position, struct cfi_entry *entry)
{
	struct cursor bytes;
	int error = section_cache_read(section, position, CFI_ENTRY_SIZE, &bytes);
	if (error < 0)
		return error;
	return cfi_parse_entry(&section->data, position, bytes, entry) ? 0 : -ENOENT;
}

static int read_function(struct section_cache *section, const struct cfi_entry *fde,
			 struct cfi_function *function)
{
	struct cfi_entry cie;
	int error = read_entry(section, fde->cie_position, &cie);
	if (error < 0)
		return error;
	return cfi_parse_function(&section->data, fde, &cie, function) ? 0 : -ENOENT;
}

static int add_function(struct frame_section *section, const struct cfi_entry *fde)
{
	struct cfi_function function;
	int error = read_function(&section->bytes, fde, &function);
	if (error < 0)
		return error == -ENOENT ? 0 : error;
	if (!image_has_code_at(section->bytes.data.image, function.start_vaddr))
		return 0;
	return spans_add(&section->functions, function.start_vaddr,
			 function.start_vaddr + function.size, (uint32_t)fde->position);
}

static int list_functions(struct frame_section *section)
{
	int error = 0;
	for (struct cfi_entry entry = { 0 }; error == 0 && entry.next_position <= UINT32_MAX;) {
		error = read_entry(&section->bytes, entry.next_position, &entry);
		if (error == 0 && entry.is_fde)
			error = add_function(section, &entry);
	}
	spans_seal(&section->functions);
	return error == -ENOENT ? 0 : error;
}

static int open_eh_frame(struct cfi_index *index, const struct image *image)
{
	struct section_data table;
	struct section_data eh_frame;
	struct cursor bytes;
	int error = cfi_find_eh_frame(image, &table, &eh_frame);
	if (error == 0)
		error = section_cache_init(&index->eh_frame.bytes, &eh_frame);
	if (error == 0)
		error = section_cache_init(&index->table, &table);
	if (error == 0)
		error = section_cache_read(&index->table, 0, CFI_HEADER_SIZE, &bytes);
	if (error != 0)
		return error;

	struct cfi_header header;
	if (!cfi_parse_header(&table, bytes, &header) || header.rows == 0)
		return list_functions(&index->eh_frame);
	index->header = header;
	return 0;
}

static int open_debug_frame(struct cfi_index *index, const struct image *image,
			    const struct image *debug)
{
	struct section_data debug_frame;
	int error = cfi_find_debug_frame(image, debug, &debug_frame);
	if (error < 0 || debug_frame.size == 0)
		return error;
	error = section_cache_init(&index->debug_frame.bytes, &debug_frame);
	return error < 0 ? error : list_functions(&index->debug_frame);
}

static int ignore_damage(struct cfi_index *index, int error)
{
	if (error == 0 || error_is_shortage(error))
		return error;
	index->is_partial |= error == -ESTALE;
	log_line("passing over unwind data: %s", error_message());
	return 0;
}

int cfi_index_create(const struct image *image, const struct image *debug, struct cfi_index **index)
{
	struct cfi_index *created = calloc(1, sizeof(*created));
	if (created == NULL)
		return fail_memory();

	int error = ignore_damage(created, open_eh_frame(created, image));
	if (error == 0)
		error = ignore_damage(created, open_debug_frame(created, image, debug));
	if (error < 0)
		cfi_index_destroy(created);
	else
		*index = created;
	return error;
}

static void frame_section_deinit(struct frame_section *section)
{
	section_cache_deinit(&section->bytes);
	spans_deinit(&section->functions);
}

void cfi_index_destroy(struct cfi_index *index)
{
	if (index == NULL)
		return;
	section_cache_deinit(&index->table);
	frame_section_deinit(&index->eh_frame);
	frame_section_deinit(&index->debug_frame);
	free(index);
}

static size_t frame_section_memory(const struct frame_section *section)
{
	return section->bytes.copy.size + spans_memory(&section->functions);
}

size_t cfi_index_memory(const struct cfi_index *index)
{
	return index->table.copy.size + frame_section_memory(&index->eh_frame) +
	       frame_section_memory(&index->debug_frame);
}

static int read_cell(struct cfi_index *index, uint64_t row, enum cfi_column column, uint64_t *vaddr)
{
	struct cursor cell;
	uint64_t position = cfi_cell_position(&index->header, row, column);
	int error = section_cache_read(&index->table, position, 4, &cell);
	if (error < 0)
		return error;
	*vaddr = index->table.data.vaddr + (uint64_t)cursor_int(&cell, 4);
	return 0;
}

/* Finds the FDE of the last function that starts at or before `vaddr`. */
static int search_table(struct cfi_index *index, uint64_t vaddr, uint64_t *fde_vaddr)
{
	uint64_t low = 0;
	uint64_t high = index->header.rows;
	while (low < high) {
		uint64_t middle = low + (high - low) / 2;
		uint64_t start;
		int error = read_cell(index, middle, CFI_COLUMN_FUNCTION, &start);
		if (error < 0)
			return error;
		if (start <= vaddr)
			low = middle + 1;
		else
			high = middle;
	}
	return low > 0 ? read_cell(index, low - 1, CFI_COLUMN_FDE, fde_vaddr) : -ENOENT;
}

static int match_fde(struct section_cache *section, uint64_t position, uint64_t vaddr,
		     struct cfi_match *match)
{
	struct cfi_entry fde;
	int error = read_entry(section, position, &fde);
	if (error == 0)
		error = read_function(section, &fde, &match->function);
	if (error != 0)
		return error;
	match->section = section;
	return vaddr - match->function.start_vaddr < match->function.size ? 0 : -ENOENT;
}

static int find_by_table(struct cfi_index *index, uint64_t vaddr, struct cfi_match *match)
{
	uint64_t fde_vaddr;
	struct section_cache *section = &index->eh_frame.bytes;
	int error = search_table(index, vaddr, &fde_vaddr);
	return error != 0 ? error
			  : match_fde(section, fde_vaddr - section->data.vaddr, vaddr, match);
}

static int find_by_list(struct frame_section *section, uint64_t vaddr, struct cfi_match *match)
{
	const struct span *span = spans_find(&section->functions, vaddr);
	return span != NULL ? match_fde(&section->bytes, span->value, vaddr, match) : -ENOENT;
}

int cfi_index_find(struct cfi_index *index, uint64_t vaddr, struct cfi_match *match)
{
	int error = index->header.rows > 0 ? find_by_table(index, vaddr, match)
					   : find_by_list(&index->eh_frame, vaddr, match);
	match->in_debug_frame = cfi_error(error) == -ENOENT;
	if (match->in_debug_frame)
		error = find_by_list(&index->debug_frame, vaddr, match);
	error = cfi_error(error);
	return error == -ENOENT && index->is_partial ? -ESTALE : error;
}

int cfi_index_next(const struct cfi_match *match, struct cfi_function *next)
{
	const struct cfi_instructions *last = &match->function.of_fde;
	struct cfi_entry entry = { .next_position = last->position + last->size };
	int error = 0;
	while (error == 0 && !entry.is_fde)
		error = read_entry(match->section, entry.next_position, &entry);
	return cfi_error(error != 0 ? error : read_function(match->section, &entry, next));
}
