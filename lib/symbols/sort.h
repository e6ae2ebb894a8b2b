/* SPDX-License-Identifier: BSD-2-Clause */
/* Turns all of an object's tables into one sorted array of entries, in linear time. */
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

/* Entries that share an address are in the order that sort_aliases() gives them. */
int sort_tables(struct table *tables, size_t table_count, struct sorted_entries *sorted);

#endif
