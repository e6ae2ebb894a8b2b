/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * .dynsym is in no order, so each search for a twin waits for memory. The searches therefore go in
 * groups, and a large table is taken in a few batches, each of which is roughly sorted first.
 */
#include "symbols/pairing.h"

#include "base/error.h"

#define GROUP 64U

/* The most entries at one address that are tried. */
#define MAX_TRIES 128

/* With more rows, the index is too large for the processor's cache. */
#define MANY_ROWS (256 * 1024U)

/* Fewer would take more memory, and more would each go through the whole index again. */
#define SORTED_BATCHES 4

#define UNSORTED_BATCH 256U

/*
 * addr_index_nearest() for a group, except that an address below all entries gets any slot. Each
 * step is taken for the whole group before the next, so that its reads of memory overlap.
 */
static void find_nearest(const struct addr_index *index, const struct sym_entry *group,
			 uint32_t count, uint32_t slots[restrict GROUP])
{
	const struct sym_entry *entries = index->sorted.entries;
	size_t guesses[GROUP];
	for (uint32_t i = 0; i < count; i++) {
		guesses[i] = addr_index_guess(index, group[i].vaddr);
		__builtin_prefetch(addr_index_bucket(index, guesses[i]));
	}
	uint32_t candidates[GROUP]; /* how many there are, from the slot on */
	uint32_t undecided[GROUP];
	for (uint32_t i = 0; i < count; i++) {
		const uint32_t *bucket = addr_index_bucket(index, guesses[i]);
		slots[i] = bucket[0] - (bucket[0] > 0);
		candidates[i] = bucket[1] - slots[i];
		undecided[i] = i;
		__builtin_prefetch(&entries[slots[i] + candidates[i] / 2]);
	}
	for (uint32_t left; count > 0; count = left) {
		left = 0;
		for (uint32_t n = 0; n < count; n++) {
			uint32_t i = undecided[n];
			uint32_t half = candidates[i] / 2;
			slots[i] += half * (entries[slots[i] + half].vaddr <= group[i].vaddr);
			candidates[i] -= half;
			__builtin_prefetch(&entries[slots[i] + candidates[i] / 2]);
			undecided[left] = i;
			left += candidates[i] > 1;
		}
	}
}

/* Looks from `slot` down. Returns false if there is no twin. */
static bool pair_one(struct addr_index *index, uint32_t slot, const struct sym_entry *wanted)
{
	for (uint32_t left = MIN(slot + 1, MAX_TRIES); left > 0; left--, slot--) {
		struct sym_entry *entry = &index->sorted.entries[slot];
		if (entry->vaddr != wanted->vaddr)
			break;
		if (entry->size == wanted->size && !entry_is_pair(entry) &&
		    ELF64_ST_TYPE(entry->info) == ELF64_ST_TYPE(wanted->info)) {
			entry_make_pair(entry, wanted->packed);
			index->ranking.pair_count++;
			return true;
		}
	}
	return false;
}

static int pair_batch(struct addr_index *index, const struct table *table, struct sym_entry *batch,
		      uint32_t count, struct loose_entries *loose)
{
	int error = table->row_count > MANY_ROWS ? sort_roughly(table, batch, count) : 0;
	uint32_t slots[GROUP];
	for (uint32_t i = 0; error == 0 && i < count; i++) {
		if (i % GROUP == 0)
			find_nearest(index, &batch[i], MIN(GROUP, count - i), slots);
		if ((batch[i].packed & ENTRY_UNBIASED) ||
		    !pair_one(index, slots[i % GROUP], &batch[i]))
			error = loose_entries_add(loose, batch[i]);
	}
	return error;
}

int pair_table(struct addr_index *index, const struct table *table, struct loose_entries *loose)
{
	uint32_t capacity = table->row_count > MANY_ROWS ? table->row_count / SORTED_BATCHES + 1
							 : UNSORTED_BATCH;
	CLEANUP(pages_deinit) struct pages pages;
	int status = pages_init(&pages, capacity * sizeof(struct sym_entry), PAGES_DENSE);
	if (status < 0)
		return status;

	struct sym_entry *batch = pages.bytes;
	uint32_t count = 0;
	AUTO_ROWS struct rows reading;
	status = rows_init(&reading, table);
	while (status >= 0 && (status = rows_next(&reading)) > 0) {
		const struct rows rows = reading;
		for (uint32_t i = 0; status >= 0 && i < rows.count; i++) {
			if (rows_is_definition(&rows, &rows.syms[i]))
				batch[count++] = rows_entry(&rows, i);
			if (count == capacity) {
				status = pair_batch(index, table, batch, count, loose);
				count = 0;
			}
		}
	}
	return status < 0 ? status : pair_batch(index, table, batch, count, loose);
}
