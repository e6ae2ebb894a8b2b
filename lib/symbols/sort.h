/* SPDX-License-Identifier: BSD-2-Clause */
/* Sorts an object's symbols into one array of entries, in linear time. */
#ifndef SYMBOLS_SORT_H
#define SYMBOLS_SORT_H

#include "symbols/table.h"

/* First come the entries to which the load bias applies, by address; then the rest, by value. */
struct sorted_entries {
	struct pages pages;
	struct sym_entry *entries;
	uint32_t biased_count;
	uint32_t count;
};

/* Returns the slot after the entries that share the address of `slot`, and at most `limit`. */
static inline uint32_t sorted_run_end(const struct sorted_entries *sorted, uint32_t slot,
				      uint32_t limit)
{
	uint32_t end = slot + 1;
	while (end < limit && sorted->entries[end].vaddr == sorted->entries[slot].vaddr)
		end++;
	return end;
}

/* Returns the first of the biased entries that share the address of `slot`. */
static inline uint32_t sorted_run_start(const struct sorted_entries *sorted, uint32_t slot)
{
	while (slot > 0 && sorted->entries[slot - 1].vaddr == sorted->entries[slot].vaddr)
		slot--;
	return slot;
}

/* Entries that wait for sort_merge(). Starts zeroed. */
struct loose_entries {
	entry_list biased;
	entry_list unbiased;
};

int loose_entries_add(struct loose_entries *loose, struct sym_entry entry);
int loose_entries_add_table(struct loose_entries *loose, const struct table *table);
void loose_entries_deinit(struct loose_entries *loose);

/*
 * Sorts a table's biased symbols, and adds the others to `loose`. The array gets room for
 * `capacity` entries in all. The caller frees `sorted->pages`, also after a failure.
 */
int sort_table(const struct table *table, size_t capacity, struct sorted_entries *sorted,
	       struct loose_entries *loose);

/* Completes the array with the loose entries, whose lists it sorts. */
void sort_merge(struct sorted_entries *sorted, struct loose_entries *loose);

#endif
