/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The address range is cut into equal granules. The rows that start in one granule form a list,
 * which is linked through an array with a word for each row of all tables. So the pass writes that
 * array in order, and sorts nothing.
 */
#include "symbols/coarse_index.h"

#include "base/error.h"
#include "symbols/aliases.h"

/* On average. Larger granules have longer lists, and smaller ones more pages of heads. */
#define MIN_ROWS_IN_GRANULE 4

/* Each costs a read, so a scan is quicker for an address with more. */
#define MAX_ALIASES 64

/* A lookup gives up after so many rows and granules, where a table is very dense or very sparse. */
#define MAX_STEPS 8192

struct coarse_index {
	struct table *tables;
	size_t table_count;
	struct vaddr_range range;
	unsigned shift;

	/* A row's "number" counts through all tables, from 1. A list ends with 0. */
	uint32_t *heads; /* by granule, the number of its first row */
	uint32_t *links; /* by number; from the low bits up: offset in the granule, hidden, next */
	struct pages pages;
};

static int link_rows(const struct coarse_index index, const struct table *table, uint32_t number)
{
	const uint32_t hidden = 1U << index.shift;
	AUTO_ROWS struct rows reading;
	int status = rows_init(&reading, table);
	while (status >= 0 && (status = rows_next(&reading)) > 0) {
		const struct rows rows = reading;
		for (uint32_t i = 0; i < rows.count; i++, number++) {
			const Elf64_Sym *sym = &rows.syms[i];
			uint64_t offset = sym->st_value - index.range.start;
			if (offset >= index.range.size || !rows_is_definition(&rows, sym) ||
			    rows_is_unbiased(&rows, sym))
				continue;

			uint32_t *head = &index.heads[offset >> index.shift];
			index.links[number] = (*head << index.shift << 1) |
					      (rows.versyms[i] & VERSYM_HIDDEN ? hidden : 0) |
					      ((uint32_t)offset & (hidden - 1));
			*head = number;
		}
	}
	return status;
}

static int fill(struct coarse_index *index)
{
	size_t numbers = tables_row_count(index->tables, index->table_count) + 1;
	index->range = table_usual_range(&index->tables[0]);
	index->shift = MIN(bit_width(index->range.size / numbers * MIN_ROWS_IN_GRANULE),
			   31 - bit_width(numbers));
	index->range.size = MIN(index->range.size, (uint64_t)numbers << index->shift);

	size_t granules = (index->range.size >> index->shift) + 1;
	int error = pages_init(&index->pages, (granules + numbers) * sizeof(uint32_t), PAGES_DENSE);
	if (error < 0)
		return error;

	index->heads = index->pages.bytes;
	index->links = index->heads + granules;
	uint32_t number = 1;
	for (size_t i = 0; error == 0 && i < index->table_count; i++) {
		error = link_rows(*index, &index->tables[i], number);
		number += index->tables[i].row_count;
	}
	return error;
}

int coarse_index_create(struct table *tables, size_t table_count, struct coarse_index **result)
{
	if (table_usual_range(&tables[0]).size == 0)
		return -ENOENT;

	struct coarse_index *index = malloc(sizeof(*index));
	if (index == NULL)
		return fail_memory();

	*index = (struct coarse_index){ .tables = tables, .table_count = table_count };
	int error = fill(index);
	if (error < 0)
		coarse_index_destroy(index);
	else
		*result = index;
	return error;
}

void coarse_index_destroy(struct coarse_index *index)
{
	if (index == NULL)
		return;
	pages_deinit(&index->pages);
	free(index);
}

size_t coarse_index_memory(const struct coarse_index *index)
{
	return index != NULL ? index->pages.size : 0;
}

/* The rows that share an address. If `count` is over MAX_ALIASES, only that many are listed. */
struct nearest_rows {
	uint64_t offset; /* in the index's range */
	size_t count;
	size_t steps;
	uint32_t numbers[MAX_ALIASES];
};

/* Finds the rows that start last in a granule, at or below the offset `limit`. */
static void search_granule(const struct coarse_index *index, uint64_t granule, uint64_t limit,
			   struct nearest_rows *nearest)
{
	for (uint32_t number = index->heads[granule]; number != 0 && nearest->steps++ < MAX_STEPS;
	     number = index->links[number] >> index->shift >> 1) {
		uint64_t offset = granule << index->shift |
				  (index->links[number] & ((1U << index->shift) - 1));
		if (offset - nearest->offset > limit - nearest->offset)
			continue;
		if (offset > nearest->offset)
			nearest->count = 0;
		nearest->offset = offset;
		if (nearest->count++ < MAX_ALIASES)
			nearest->numbers[nearest->count - 1] = number;
	}
}

/* Gives the entry's `vaddr` and `packed`. */
static struct sym_entry sketch_entry(const struct coarse_index *index, uint32_t number,
				     uint64_t offset)
{
	const struct table *table = index->tables;
	uint32_t row = number - 1;
	for (; row >= table->row_count; table++)
		row -= table->row_count;

	bool hidden = index->links[number] >> index->shift & 1;
	return (struct sym_entry){ .vaddr = index->range.start + offset,
				   .packed = row | table->number * MAX_ROWS |
					     (hidden ? ENTRY_OBSOLETE : 0) };
}

int coarse_index_find(const struct coarse_index *index, uint64_t vaddr, struct symbol *symbol)
{
	uint64_t offset = vaddr - index->range.start;
	if (offset >= index->range.size)
		return -ENOENT;

	struct nearest_rows nearest = { 0 };
	for (uint64_t granule = (offset >> index->shift) + 1;
	     nearest.count == 0 && granule-- > 0 && nearest.steps++ < MAX_STEPS;)
		search_granule(index, granule, offset, &nearest);
	if (nearest.count > MAX_ALIASES || nearest.steps >= MAX_STEPS)
		return -ENOENT;

	struct sym_entry entries[MAX_ALIASES];
	for (size_t i = 0; i < nearest.count; i++)
		entries[i] = sketch_entry(index, nearest.numbers[i], nearest.offset);
	int error = entries_read_again(index->tables, entries, nearest.count);
	if (error < 0)
		return error;

	size_t covering = 0;
	for (size_t i = 0; i < nearest.count; i++) {
		if (entries[i].size == HUGE_SIZE)
			return -ENOENT;
		if (entry_covers(&entries[i], vaddr))
			entries[covering++] = entries[i];
	}
	return covering > 0 ? preferred_alias(index->tables, entries, covering, symbol) : -ENOENT;
}
