/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The index by name: a hash table with linear probing, whose cells hold slots of the sorted array.
 * It is immutable once built, so lookups take no lock. A name has one cell, for its preferred
 * definition. Its other definitions are in a separate list, so that a thousand static functions
 * called `init` do not make a long probe sequence.
 */
#ifndef SYMBOLS_NAME_INDEX_H
#define SYMBOLS_NAME_INDEX_H

#include "symbols/sort.h"

struct name_index;

/* The tables have copied all their strings, and all entries are ranked. Both outlive the index. */
int name_index_create(struct table *tables, size_t table_count, const struct sorted_entries *sorted,
		      struct name_index **index);
void name_index_destroy(struct name_index *index);
size_t name_index_memory(const struct name_index *index);

/* Returns the slot of the name's preferred definition, or NO_SLOT. */
uint32_t name_index_find(const struct name_index *index, const char *name);

/* Returns the slot of the `n`th other definition of the name, from 0; NO_SLOT after the last. */
uint32_t name_index_find_other(const struct name_index *index, const char *name, size_t n);

#endif
