/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The index by name: an open hash table of slots in the address index. It is immutable once built.
 * A cell holds the definition that the name means. The others of that name are listed apart, so
 * that a thousand static `init`s make no long probe sequence.
 */
#ifndef SYMBOLS_NAME_INDEX_H
#define SYMBOLS_NAME_INDEX_H

#include "symbols/sort.h"

struct name_index;

/* Copies the tables' strings whole. Both arguments must outlast the index. */
int name_index_create(struct table *tables, size_t table_count, const struct sorted_entries *sorted,
		      struct name_index **index);
void name_index_destroy(struct name_index *index);
size_t name_index_memory(const struct name_index *index);

/* Returns the slot of the definition that the name means, or NO_SLOT. */
uint32_t name_index_find(const struct name_index *index, const char *name);

/* Returns the slot of the name's other definition number `n`, or NO_SLOT after the last. */
uint32_t name_index_find_other(const struct name_index *index, const char *name, size_t n);

#endif
