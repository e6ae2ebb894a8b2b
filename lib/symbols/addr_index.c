/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/addr_index.h"

#include "base/error.h"

/*
 * A stack of the symbols that cover the sweep's position, with the innermost on top. A symbol that
 * has ended stays until it reaches the top.
 */
typedef VECTOR(struct enclosed_range) open_symbols;

static uint64_t end_of(const struct sym_entry *entry, uint64_t size)
{
	return entry->vaddr + MIN(covered_size(size, entry->info), UINT64_MAX - entry->vaddr);
}

/* Assigns [from, to), which the nearest entry does not cover, to the enclosing symbols. */
static int add_enclosed_ranges(struct addr_index *index, open_symbols *open, uint64_t from,
			       uint64_t to)
{
	while (from < to && open->count > 0) {
		const struct enclosed_range *top = &open->items[open->count - 1];
		if (top->end <= from) {
			open->count--;
			continue;
		}
		struct enclosed_range range = { from, MIN(top->end, to), top->slot };
		int error = VECTOR_PUSH(&index->enclosed, range);
		if (error < 0)
			return error;
		from = range.end;
	}
	return 0;
}

static int sweep_entry(struct addr_index *index, const struct table *tables, open_symbols *open,
		       uint32_t slot, uint64_t next_vaddr)
{
	const struct sym_entry *entry = &index->sorted.entries[slot];
	uint64_t size;
	int error = entry_size(tables, entry, &size);
	if (error == 0)
		error = VECTOR_PUSH(
			open, (struct enclosed_range){ entry->vaddr, end_of(entry, size), slot });
	return error < 0 ? error
			 : add_enclosed_ranges(index, open, end_of(entry, entry->size), next_vaddr);
}

/* One pass over the entries fills the buckets and finds the enclosed ranges. */
static int sweep(struct addr_index *index, const struct table *tables, uint32_t *buckets)
{
	const struct sym_entry *entries = index->sorted.entries;
	const uint32_t count = index->sorted.biased_count;
	const uint64_t base = index->base;
	const unsigned shift = index->shift;
	open_symbols open = { 0 };
	int error = 0;

	for (uint32_t slot = 0; error == 0 && slot < count; slot++) {
		const struct sym_entry *entry = &entries[slot];
		buckets[((entry->vaddr - base) >> shift) + 1] = slot + 1;

		uint64_t next = slot + 1 < count ? entry[1].vaddr : UINT64_MAX;
		if (UNLIKELY(open.count > 0 || entry->size == HUGE_SIZE ||
			     covered_size(entry->size, entry->info) > next - entry->vaddr))
			error = sweep_entry(index, tables, &open, slot, next);
	}
	free(open.items);

	/* An empty bucket ends where the one before it does. */
	for (uint32_t i = 1, end = 0; i <= index->last_bucket + 1; i++)
		buckets[i] = end = MAX(buckets[i], end);
	return error;
}

/* Two to four entries a bucket: more would cost cache lines, and fewer a table too big to cache. */
static void choose_buckets(struct addr_index *index)
{
	uint32_t count = index->sorted.biased_count;
	if (count == 0)
		return;

	index->base = index->sorted.entries[0].vaddr;
	uint64_t span = index->sorted.entries[count - 1].vaddr - index->base;
	while (span >> index->shift > count / 2 + 1)
		index->shift++;
	index->last_bucket = (uint32_t)(span >> index->shift);
}

static int fill_buckets(struct addr_index *index, const struct table *tables)
{
	size_t count = (size_t)index->last_bucket + 2;
	size_t milestone_count = index->last_bucket / MILESTONE_STRIDE + 2;
	int error = pages_init(&index->bucket_pages, (count + milestone_count) * sizeof(uint32_t),
			       PAGES_DENSE);
	if (error < 0)
		return error;

	uint32_t *buckets = index->bucket_pages.bytes;
	error = sweep(index, tables, buckets);
	for (size_t i = 0; i < milestone_count; i++)
		buckets[count + i] = buckets[MIN(i * MILESTONE_STRIDE, count - 1)];
	index->buckets = buckets;
	index->milestones = buckets + count;
	return error;
}

int addr_index_create(struct table *tables, size_t table_count, struct addr_index **result)
{
	struct addr_index *index = calloc(1, sizeof(*index));
	if (index == NULL)
		return fail_memory();

	int error = sort_tables(tables, table_count, &index->sorted);
	if (error == 0) {
		choose_buckets(index);
		error = fill_buckets(index, tables);
	}
	if (error < 0) {
		addr_index_destroy(index);
		return error;
	}
	*result = index;
	return 0;
}

void addr_index_destroy(struct addr_index *index)
{
	if (index == NULL)
		return;
	pages_deinit(&index->sorted.pages);
	pages_deinit(&index->bucket_pages);
	free(index->enclosed.items);
	free(index);
}

size_t addr_index_memory(const struct addr_index *index)
{
	if (index == NULL)
		return 0;
	return index->sorted.pages.size + index->bucket_pages.size +
	       index->enclosed.capacity * sizeof(struct enclosed_range);
}

static int compare_with_range(const void *key, const void *item)
{
	uint64_t vaddr = *(const uint64_t *)key;
	const struct enclosed_range *range = item;
	return (vaddr >= range->end) - (vaddr < range->start);
}

uint32_t addr_index_find_enclosing(const struct addr_index *index, uint64_t vaddr)
{
	const struct enclosed_range *range =
		VECTOR_SEARCH(&index->enclosed, &vaddr, compare_with_range);
	return range != NULL ? range->slot : NO_SLOT;
}
