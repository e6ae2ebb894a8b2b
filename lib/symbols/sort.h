/* SPDX-License-Identifier: BSD-2-Clause */
/* Turning an object's tables into one sorted array of entries, in linear time. */
#ifndef SYMBOLS_SORT_H
#define SYMBOLS_SORT_H

#include "symbols/table.h"

struct sorted_entries {
	struct pages pages;
	struct sym_entry
		*entries; /* those that move with the bias by address, then the fixed by value */
	uint32_t biased_count;
	uint32_t count;
};

/* Entries that share an address end up as sort_aliases() leaves them. */
int sort_tables(const struct table *tables, size_t table_count, struct sorted_entries *sorted);

#endif
