/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/ranking.h"

#include <string.h>

#include "base/error.h"
#include "symbols/aliases.h"

/* Ranking one run from the file costs about as much as this many bytes of names in a full copy. */
#define SINGLE_COST (32 * KIB)
#define MIN_SINGLES 8

#define LARGE_STRINGS (8 * MIB)

/* How many slots are ranked together, so that their reads of memory overlap. */
#define BATCH		  1024U
#define PREFETCH_DISTANCE 16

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
	ranking->is_done = true;
	return error;
}

/* How many runs are worth ranking one by one. */
static size_t max_singles(const struct ranking *ranking)
{
	return tables_string_bytes(ranking->tables, ranking->table_count) / SINGLE_COST +
	       MIN_SINGLES;
}

int ranking_put_off(struct ranking *ranking)
{
	size_t words = ranking->sorted->count / 64 + 1;
	return pages_init(&ranking->ranked, words * sizeof(uint64_t), PAGES_SPARSE);
}

void ranking_deinit(struct ranking *ranking)
{
	pages_deinit(&ranking->ranked);
}

static void mark_ranked(struct ranking *ranking, uint32_t slot)
{
	/* There is one writer, so a store will do, at a fraction of the cost of an exchange. */
	_Atomic(uint64_t) *word = (_Atomic(uint64_t) *)ranking->ranked.bytes + slot / 64;
	atomic_store_explicit(word, *word | (uint64_t)1 << slot % 64, memory_order_release);
}

PREFETCHER void prefetch_row(const struct ranker *ranker, uint32_t packed)
{
	const struct sym_entry entry = { .packed = packed };
	uintptr_t rows = (uintptr_t)ranker->rows[entry_table(&entry)].bytes;
	__builtin_prefetch((const void *)(rows + entry_row(&entry) * sizeof(Elf64_Sym)));
	__builtin_prefetch((const void *)(rows + (entry_row(&entry) + 1) * sizeof(Elf64_Sym) - 1));
}

static int restore_pair(struct ranker *ranker, struct sym_entry both[2])
{
	struct table *tables = ranker->sorter.tables;
	if (ranker->rows[0].bytes == NULL)
		return entries_read_again(tables, both, 2);

	int error = 0;
	for (struct sym_entry *entry = both; error == 0 && entry < both + 2; entry++) {
		const Elf64_Sym *rows = ranker->rows[entry_table(entry)].bytes;
		error = entry_restore(&tables[entry_table(entry)], &rows[entry_row(entry)], entry);
	}
	return error;
}

static bool has_same_extent(const struct sym_entry *a, const struct sym_entry *b)
{
	return covered_size(a->size, a->info) == covered_size(b->size, b->info);
}

/* Adds the symbols of an entry to the ranker's list, which has room for them. */
static int unpack(struct ranker *ranker, const struct sym_entry *entry)
{
	entry_list *list = &ranker->entries;
	if (!entry_is_pair(entry)) {
		list->items[list->count++] = *entry;
		return 0;
	}
	struct sym_entry *both = &list->items[list->count];
	list->count += 2;
	both[0] = (struct sym_entry){ .vaddr = entry->vaddr, .packed = entry->name };
	both[1] = (struct sym_entry){ .vaddr = entry->vaddr,
				      .packed = entry->packed & ~ENTRY_DUPLICATED };
	int error = restore_pair(ranker, both);

	/* The enclosed ranges were worked out from the pair's extent. */
	if (error == 0 && !(has_same_extent(&both[0], entry) && has_same_extent(&both[1], entry)))
		return table_fail_changed();
	return error;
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
	for (uint32_t slot = first; slot < end; slot++)
		mark_ranked(ranking, slot);
}

/* Lists the symbols of the pending runs in [first, limit). A run of one symbol is done at once. */
static int unpack_runs(struct ranking *ranking, struct ranker *ranker, uint32_t first,
		       uint32_t limit)
{
	ranker->entries.count = 0;
	int error = VECTOR_RESERVE(&ranker->entries, 2 * (size_t)(limit - first));
	for (uint32_t end; error == 0 && first < limit; first = end) {
		const struct sym_entry *ahead =
			&ranking->sorted->entries[MIN(first + PREFETCH_DISTANCE, limit - 1)];
		if (entry_is_pair(ahead)) {
			prefetch_row(ranker, ahead->name);
			prefetch_row(ranker, ahead->packed);
		}
		end = sorted_run_end(ranking->sorted, first, limit);
		if (!ranking_is_pending(ranking, end - 1))
			continue;
		if (end == first + 1 && !entry_is_pair(&ranking->sorted->entries[first])) {
			mark_ranked(ranking, first);
			continue;
		}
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

	/* If ranking all fails, this run may still need little or nothing from the file. */
	if (ranking->singles++ == max_singles(ranking)) {
		int result = ranking_rank_all(ranking);
		if (result >= 0 || !ranking_is_pending(ranking, slot))
			return MAX(result, 0);
	}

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

/* The names in .dynsym are the ones that stay, so the table itself gets those, however many. */
static int copy_tables(const struct ranking *ranking, struct ranker *ranker)
{
	int error = strtab_copy_all(&ranking->tables[0].strings);
	ranker->sorter.tables = tables_to_read(ranking, ranker);
	for (size_t i = 0; error == 0 && i < ranking->table_count; i++) {
		struct table *table = &ranker->sorter.tables[i];
		error = strtab_copy_all(&table->strings);
		if (error == 0)
			error = table_copy_rows(table, &ranker->rows[i]);
	}
	return error;
}

/* A table may claim any number of empty rows. */
static bool should_copy_tables(const struct ranking *ranking)
{
	size_t symbols = ranking->sorted->count + ranking->pair_count;
	return ranking->pair_count > max_singles(ranking) &&
	       tables_row_count(ranking->tables, ranking->table_count) / 4 <= symbols;
}

int ranking_rank_all(struct ranking *ranking)
{
	if (ranking_is_done(ranking))
		return 0;

	AUTO_RANKER struct ranker ranker = { 0 };
	int result = 0;
	if (should_copy_tables(ranking))
		result = copy_tables(ranking, &ranker);
	else
		ranker.sorter.tables = tables_to_read(ranking, &ranker);

	const struct sorted_entries *sorted = ranking->sorted;
	if (result == 0)
		result = rank_in_batches(ranking, &ranker, 0, sorted->biased_count);
	if (result == 0)
		result = rank_in_batches(ranking, &ranker, sorted->biased_count, sorted->count);
	ranking->is_done = result == 0;
	return result;
}
