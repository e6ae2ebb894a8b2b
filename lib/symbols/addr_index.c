/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/addr_index.h"

#include "base/error.h"
#include "symbols/pairing.h"

/*
 * An object with no more than this is ranked at once, and keeps its strings. That costs little, and
 * its names then outlast a rewrite of its file, as when a plugin is built again.
 */
#define FEW_ROWS	 2048
#define FEW_STRING_BYTES (64 * KIB)

/* A lookup goes through aliases of mixed sizes. Where there are more, the build ranks them. */
#define MAX_WALK 128

#define MIN_SLOTS_PER_MILESTONE 16

/*
 * A stack of the symbols that cover the sweep's position, with the innermost on top. A symbol that
 * has ended stays until it reaches the top.
 */
typedef VECTOR(struct enclosed_range) open_symbols;

struct sweep {
	struct addr_index *index;
	open_symbols open;
};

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

static uint64_t end_of(uint64_t vaddr, uint64_t size)
{
	return vaddr + MIN(size, UINT64_MAX - vaddr);
}

/* The entry that ends up in `slot` covers `least` bytes or more, and its aliases `most`. */
static int sweep_slot(struct sweep *sweep, uint32_t slot, uint64_t least, uint64_t most)
{
	const struct sorted_entries *sorted = &sweep->index->sorted;
	uint64_t vaddr = sorted->entries[slot].vaddr;
	uint64_t next =
		slot + 1 < sorted->biased_count ? sorted->entries[slot + 1].vaddr : UINT64_MAX;
	int error = VECTOR_PUSH(&sweep->open,
				(struct enclosed_range){ vaddr, end_of(vaddr, most), slot });
	return error < 0 ? error
			 : add_enclosed_ranges(sweep->index, &sweep->open, end_of(vaddr, least),
					       next);
}

/* Gives each alias its own ranges, so that no lookup has to search for the one that covers it. */
static int sweep_each(struct sweep *sweep, uint32_t first, uint32_t end)
{
	struct addr_index *index = sweep->index;
	int result = ranking_rank_one(&index->ranking, end - 1);
	for (uint32_t slot = first; result == 0 && slot < end; slot++) {
		const struct sym_entry *entry = &index->sorted.entries[slot];
		uint64_t size;
		result = entry_size(index->ranking.tables, entry, &size);
		if (result == 0)
			result = sweep_slot(sweep, slot, covered_size(entry->size, entry->info),
					    covered_size(size, entry->info));
	}
	return result;
}

/* Sweeps the entries of one address, mostly as one symbol, since their order is not yet known. */
static int sweep_run(struct sweep *sweep, uint32_t first, uint32_t end)
{
	const struct sym_entry *entries = sweep->index->sorted.entries;
	uint64_t least = UINT64_MAX;
	uint64_t most = 0;
	for (const struct sym_entry *entry = entries + first; entry < entries + end; entry++) {
		least = MIN(least, covered_size(entry->size, entry->info));
		most = MAX(most, covered_size(entry->size, entry->info));
	}
	if (most == HUGE_SIZE || (least != most && end - first > MAX_WALK))
		return sweep_each(sweep, first, end);
	return sweep_slot(sweep, end - 1, least, most);
}

/* False also if the next entry has the same address. */
static bool ends_before_next(const struct sym_entry *entry)
{
	return MAX(entry->size, 1) <= entry[1].vaddr - entry->vaddr && entry->size != HUGE_SIZE;
}

/* Finds the enclosed ranges. Most entries end before the next one starts, and add none. */
static int find_enclosed_ranges(struct addr_index *index)
{
	const struct sym_entry *entries = index->sorted.entries;
	const uint32_t count = index->sorted.biased_count;
	struct sweep sweep = { .index = index };
	int result = 0;
	for (uint32_t slot = 0; result == 0 && slot < count; slot++) {
		if (LIKELY(slot + 1 < count && ends_before_next(&entries[slot]) &&
			   sweep.open.count == 0))
			continue;

		uint32_t end = sorted_run_end(&index->sorted, slot, count);
		result = sweep_run(&sweep, slot, end);
		slot = end - 1;
	}
	free(sweep.open.items);
	return result;
}

/* Fills in the `base`, `span` and `shift`. Returns the number of milestones. */
static size_t space_milestones(struct addr_index *index)
{
	uint32_t count = index->sorted.biased_count;
	index->base = count > 0 ? index->sorted.entries[0].vaddr : 0;
	index->span = count > 0 ? index->sorted.entries[count - 1].vaddr - index->base : 0;
	index->shift = 1;
	while (index->span >> index->shift > count / MIN_SLOTS_PER_MILESTONE + 1)
		index->shift++;
	return (index->span >> index->shift) + 2;
}

/* This and the next take a copy of the index, which no store aliases, so it stays in registers. */
static void fill_milestones(const struct addr_index index, size_t count)
{
	uint32_t *milestones = index.milestones;
	const struct sym_entry *entries = index.sorted.entries;
	uint32_t slot = 0;
	for (size_t i = 0; i + 1 < count; i++) {
		uint64_t vaddr = index.base + (i << index.shift);
		while (slot + 8 < index.sorted.biased_count && entries[slot + 8].vaddr < vaddr)
			slot += 8;
		while (i > 0 && entries[slot].vaddr < vaddr)
			slot++;
		milestones[i] = slot;
	}
	milestones[count - 1] = index.sorted.biased_count;
}

static void fill_buckets(const struct addr_index index)
{
	uint32_t *buckets = index.buckets;
	for (uint32_t slot = 0; slot < index.sorted.biased_count; slot++) {
		size_t guess = addr_index_guess(&index, index.sorted.entries[slot].vaddr);
		buckets[guess / SLOTS_IN_BUCKET + 1] = slot + 1;
	}
	/* An empty bucket ends where the one before it does. */
	for (uint32_t i = 1, end = 0; i < index.bucket_count; i++)
		buckets[i] = end = MAX(buckets[i], end);
}

static int make_buckets(struct addr_index *index)
{
	size_t milestone_count = space_milestones(index);
	index->bucket_count = index->sorted.biased_count / SLOTS_IN_BUCKET + 2;
	int error =
		pages_init(&index->bucket_pages,
			   (milestone_count + index->bucket_count) * sizeof(uint32_t), PAGES_DENSE);
	if (error < 0)
		return error;

	index->milestones = index->bucket_pages.bytes;
	index->buckets = index->milestones + milestone_count;
	fill_milestones(*index, milestone_count);
	fill_buckets(*index);
	return 0;
}

static int add_table(struct addr_index *index, const struct table *table, bool may_pair,
		     struct loose_entries *loose)
{
	if (!may_pair || table->kind == TABLE_EXTRA || index->sorted.count == 0)
		return loose_entries_add_table(loose, table);
	return pair_table(&index->ranking, table, loose);
}

/* Sorts the largest table. The others mostly repeat it, or are small. */
static int sort_tables(struct addr_index *index, const struct table *tables, size_t table_count,
		       enum rank_time when)
{
	static const struct table empty;
	const struct table *largest = &empty;
	for (const struct table *table = tables; table < tables + table_count; table++) {
		if (table->row_count >= largest->row_count)
			largest = table;
	}
	CLEANUP(loose_entries_deinit) struct loose_entries loose = { 0 };
	int error =
		sort_table(largest, tables_row_count(tables, table_count), &index->sorted, &loose);

	for (const struct table *table = tables; error == 0 && table < tables + table_count;
	     table++) {
		if (table != largest)
			error = add_table(index, table,
					  when == RANK_LATER && largest->kind == TABLE_FULL,
					  &loose);
	}
	if (error == 0)
		sort_merge(&index->sorted, &loose);
	return error;
}

static int build(struct addr_index *index, struct table *tables, size_t table_count,
		 enum rank_time when)
{
	struct sorted_entries *sorted = &index->sorted;
	index->ranking =
		(struct ranking){ .tables = tables, .table_count = table_count, .sorted = sorted };
	int result = sort_tables(index, tables, table_count, when);
	if (result < 0)
		return result;

	result = when == RANK_NOW ? ranking_do_now(&index->ranking)
				  : ranking_put_off(&index->ranking);
	pages_shrink(&sorted->pages, sorted->count * sizeof(struct sym_entry));
	if (result == 0)
		result = make_buckets(index);
	return result != 0 ? result : find_enclosed_ranges(index);
}

static bool is_small(const struct table *tables, size_t table_count)
{
	return tables_row_count(tables, table_count) <= FEW_ROWS &&
	       tables_string_bytes(tables, table_count) <= FEW_STRING_BYTES;
}

int addr_index_create(struct table *tables, size_t table_count, enum rank_time when,
		      struct addr_index **result)
{
	if (is_small(tables, table_count)) {
		int error = tables_copy_strings(tables, table_count);
		if (error < 0)
			return error;
		when = RANK_NOW;
	}
	struct addr_index *index = calloc(1, sizeof(*index));
	if (index == NULL)
		return fail_memory();

	int status = build(index, tables, table_count, when);
	if (status == 0)
		*result = index;
	else
		addr_index_destroy(index);
	return status == RANKING_NO_ROOM ? addr_index_create(tables, table_count, RANK_NOW, result)
					 : status;
}

void addr_index_destroy(struct addr_index *index)
{
	if (index == NULL)
		return;
	addr_index_destroy(index->replaced);
	ranking_deinit(&index->ranking);
	pages_deinit(&index->sorted.pages);
	pages_deinit(&index->bucket_pages);
	pages_deinit(&index->demangled_pages);
	free(index->enclosed.items);
	free(index);
}

size_t addr_index_memory(const struct addr_index *index)
{
	if (index == NULL)
		return 0;
	return index->sorted.pages.size + index->bucket_pages.size + index->ranking.ranked.size +
	       index->demangled_pages.size + addr_index_memory(index->replaced) +
	       index->enclosed.capacity * sizeof(struct enclosed_range);
}

static int compare_with_range(const void *key, const void *item)
{
	uint64_t vaddr = *(const uint64_t *)key;
	const struct enclosed_range *range = item;
	return (vaddr >= range->end) - (vaddr < range->start);
}

bool addr_index_find_enclosing(const struct addr_index *index, uint64_t vaddr, uint32_t *slot)
{
	const struct enclosed_range *range =
		VECTOR_SEARCH(&index->enclosed, &vaddr, compare_with_range);
	*slot = range != NULL ? range->slot : NO_SLOT;
	if (range == NULL)
		return true;
	if (ranking_is_pending(&index->ranking, *slot))
		return false;

	const struct sym_entry *entry = &index->sorted.entries[*slot];
	for (; entry->size != HUGE_SIZE && !entry_covers(entry, vaddr); entry--)
		--*slot;
	return true;
}
