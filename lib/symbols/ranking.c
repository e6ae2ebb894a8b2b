/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/ranking.h"

#include <string.h>

#include "base/error.h"
#include "symbols/aliases.h"

/* Ranking one run from the file costs about as much as this many bytes of names in a full copy. */
#define SINGLE_COST (32 * KIB)

#define LARGE_STRINGS (8 * MIB)

/* How many slots are ranked together, so that their reads of memory overlap. */
#define BATCH 512U

/* Working memory, and where rows and names come from. */
struct ranker {
	struct alias_sorter sorter;
	entry_list entries;
	struct table views[MAX_TABLES];
	struct pages rows[MAX_TABLES]; /* empty while rows are read one by one */
};

#define AUTO_RANKER CLEANUP(ranker_deinit)

static void ranker_deinit(struct ranker *ranker)
{
	alias_sorter_deinit(&ranker->sorter);
	free(ranker->entries.items);
	for (size_t i = 0; i < MAX_TABLES; i++) {
		table_view_deinit(&ranker->views[i]);
		pages_deinit(&ranker->rows[i]);
	}
}

/*
 * Ranking all runs may read every name. The tables keep what was read, which spares later lookups
 * a system call. But large string tables take several times the memory of the index, so those are
 * read through temporary views.
 */
static struct table *tables_to_read(const struct ranking *ranking, struct ranker *ranker)
{
	bool is_large = false;
	for (size_t i = 0; i < ranking->table_count; i++) {
		const struct strtab *strings = &ranking->tables[i].strings;
		is_large |=
			strings->size > LARGE_STRINGS && strtab_get_if_whole(strings, 0) == NULL;
		table_view_init(&ranker->views[i], &ranking->tables[i]);
	}
	return is_large ? ranker->views : ranking->tables;
}

int ranking_do_now(struct ranking *ranking)
{
	AUTO_RANKER struct ranker ranker = { 0 };
	ranker.sorter.tables = tables_to_read(ranking, &ranker);

	struct sorted_entries *sorted = ranking->sorted;
	size_t biased = sorted->biased_count;
	size_t unbiased = sorted->count - biased;
	int error = sort_aliases(&ranker.sorter, sorted->entries, sorted->entries, &biased);
	if (error == 0)
		error = sort_aliases(&ranker.sorter, sorted->entries + biased,
				     sorted->entries + sorted->biased_count, &unbiased);
	sorted->biased_count = (uint32_t)biased;
	sorted->count = (uint32_t)(biased + unbiased);
	return error;
}

/* Sets the bit of each run in [first, end) that has several symbols. Returns their number. */
static uint32_t mark_runs(struct ranking *ranking, uint32_t first, uint32_t end)
{
	const struct sym_entry *entries = ranking->sorted->entries;
	uint64_t *bits = ranking->pending.bytes;
	uint32_t count = 0;
	bool continues = false; /* the entry before has the same address */
	for (uint32_t slot = first; slot < end; slot++) {
		bool is_last = slot + 1 == end || entries[slot + 1].vaddr != entries[slot].vaddr;
		bool is_pending = is_last & (continues | entry_is_pair(&entries[slot]));
		bits[slot / 64] |= (uint64_t)is_pending << slot % 64;
		count += is_pending;
		continues = !is_last;
	}
	return count;
}

int ranking_put_off(struct ranking *ranking)
{
	const struct sorted_entries *sorted = ranking->sorted;
	int error = pages_init(&ranking->pending, (sorted->count / 64 + 1) * sizeof(uint64_t),
			       PAGES_DENSE);
	if (error < 0)
		return error;

	ranking->pending_count = mark_runs(ranking, 0, sorted->biased_count) +
				 mark_runs(ranking, sorted->biased_count, sorted->count);
	for (size_t i = 0; i < ranking->table_count; i++)
		ranking->singles_left += ranking->tables[i].strings.size / SINGLE_COST + 1;
	return 0;
}

void ranking_deinit(struct ranking *ranking)
{
	pages_deinit(&ranking->pending);
}

/* Adds the symbols of an entry to the ranker's list, which has room for them. */
static int unpack(struct ranker *ranker, const struct sym_entry *entry)
{
	entry_list *list = &ranker->entries;
	if (!entry_is_pair(entry)) {
		list->items[list->count++] = *entry;
		return 0;
	}
	const uint32_t both[] = { entry->name, entry->packed & ~ENTRY_DUPLICATED };
	for (size_t i = 0; i < ARRAY_LEN(both); i++) {
		struct sym_entry *symbol = &list->items[list->count++];
		*symbol = (struct sym_entry){ .vaddr = entry->vaddr, .packed = both[i] };
		unsigned table = entry_table(symbol);
		int error = entry_restore(&ranker->sorter.tables[table], ranker->rows[table].bytes,
					  symbol);
		if (error < 0)
			return error;

		/* The enclosed ranges were worked out from these. */
		if (symbol->size != entry->size || symbol->info != entry->info)
			return table_fail_changed();
	}
	return 0;
}

/* Writes all but `vaddr`, which other threads may be reading. */
static void overwrite(struct sym_entry *entry, const struct sym_entry *with)
{
	size_t start = sizeof(entry->vaddr);
	_Static_assert(offsetof(struct sym_entry, vaddr) == 0, "vaddr must come first");
	memcpy((char *)entry + start, (const char *)with + start, sizeof(*entry) - start);
}

/* Fills the run [first, end) with `count` entries, after as many vacant ones as it takes. */
static void publish(struct ranking *ranking, uint32_t first, uint32_t end,
		    const struct sym_entry *ranked, size_t count)
{
	static const struct sym_entry vacant = { .name = NO_NAME };
	for (uint32_t slot = first; slot < end; slot++)
		overwrite(&ranking->sorted->entries[slot],
			  end - slot > count ? &vacant : &ranked[count - (end - slot)]);

	/* There is one writer, so a store will do, at a fraction of the cost of an exchange. */
	_Atomic(uint64_t) *word = (_Atomic(uint64_t) *)ranking->pending.bytes + (end - 1) / 64;
	atomic_store_explicit(word, *word & ~((uint64_t)1 << (end - 1) % 64), memory_order_release);
	atomic_store_explicit(&ranking->pending_count, ranking->pending_count - 1,
			      memory_order_release);
}

/* Lists the symbols of the pending runs in [first, limit). */
static int unpack_runs(const struct ranking *ranking, struct ranker *ranker, uint32_t first,
		       uint32_t limit)
{
	ranker->entries.count = 0;
	int error = VECTOR_RESERVE(&ranker->entries, 2 * (size_t)(limit - first));
	for (uint32_t end; error == 0 && first < limit; first = end) {
		end = sorted_run_end(ranking->sorted, first, limit);
		if (!ranking_is_pending(ranking, end - 1))
			continue;
		for (uint32_t slot = first; error == 0 && slot < end; slot++)
			error = unpack(ranker, &ranking->sorted->entries[slot]);
	}
	return error;
}

/* Ranks the pending runs in [first, limit), which are whole, and all biased or all not. */
static int rank_runs(struct ranking *ranking, struct ranker *ranker, uint32_t first, uint32_t limit)
{
	entry_list *list = &ranker->entries;
	int error = unpack_runs(ranking, ranker, first, limit);
	if (error == 0)
		error = sort_aliases(&ranker->sorter, list->items, list->items, &list->count);
	if (error < 0)
		return error;

	for (size_t start = 0, next = 0; start < list->count; start = next) {
		uint64_t vaddr = list->items[start].vaddr;
		while (next < list->count && list->items[next].vaddr == vaddr)
			next++;
		while (ranking->sorted->entries[first].vaddr != vaddr)
			first++;

		uint32_t end = sorted_run_end(ranking->sorted, first, limit);
		if (next - start > end - first)
			return RANKING_NO_ROOM;
		publish(ranking, first, end, &list->items[start], next - start);
	}
	return 0;
}

int ranking_rank_one(struct ranking *ranking, uint32_t slot)
{
	if (!ranking_is_pending(ranking, slot))
		return 0;
	if (ranking->singles_left == 0)
		return ranking_rank_all(ranking);

	ranking->singles_left--;
	AUTO_RANKER struct ranker ranker = { .sorter.tables = ranking->tables };
	return rank_runs(ranking, &ranker, sorted_run_start(ranking->sorted, slot), slot + 1);
}

static int rank_in_batches(struct ranking *ranking, struct ranker *ranker, uint32_t first,
			   uint32_t limit)
{
	int result = 0;
	for (uint32_t end; result == 0 && first < limit; first = end) {
		end = sorted_run_end(ranking->sorted, MIN(first + BATCH, limit - 1), limit);
		result = rank_runs(ranking, ranker, first, end);
	}
	return result;
}

/* Only an object with several tables has pairs. */
static int copy_tables(const struct ranking *ranking, struct ranker *ranker)
{
	int error = 0;
	for (size_t i = 0; error == 0 && i < ranking->table_count; i++) {
		struct table *table = &ranker->sorter.tables[i];
		error = strtab_copy_all(&table->strings);
		if (error == 0 && ranking->table_count > 1)
			error = table_copy_rows(table, &ranker->rows[i]);
	}
	return error;
}

int ranking_rank_all(struct ranking *ranking)
{
	if (ranking_is_done(ranking))
		return 0;

	AUTO_RANKER struct ranker ranker = { 0 };
	ranker.sorter.tables = tables_to_read(ranking, &ranker);
	const struct sorted_entries *sorted = ranking->sorted;
	int result =
		ranking->pending_count > ranking->singles_left ? copy_tables(ranking, &ranker) : 0;
	if (result == 0)
		result = rank_in_batches(ranking, &ranker, 0, sorted->biased_count);
	if (result == 0)
		result = rank_in_batches(ranking, &ranker, sorted->biased_count, sorted->count);
	return result;
}
