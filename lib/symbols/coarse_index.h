/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The coarse index serves a large object until it has had so many lookups that sorting is worth its
 * cost. It is built in one pass, and keeps four bytes of each row: where the symbol starts. A
 * lookup finds the rows that start nearest below the address, and reads those from the file. One
 * thread may use it at a time.
 */
#ifndef SYMBOLS_COARSE_INDEX_H
#define SYMBOLS_COARSE_INDEX_H

#include "symbols/table.h"

struct coarse_index;

/* `tables` must outlive the index. -ENOENT if they come from no file with segments. */
int coarse_index_create(struct table *tables, size_t table_count, struct coarse_index **index);
void coarse_index_destroy(struct coarse_index *index);
size_t coarse_index_memory(const struct coarse_index *index);

/*
 * Gives the symbol that the address index would, or -ENOENT if it cannot tell. That is mostly where
 * the nearest symbols end before `vaddr`, since an earlier one might enclose them.
 */
int coarse_index_find(const struct coarse_index *index, uint64_t vaddr, struct symbol *symbol);

#endif
