/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Lookups without an index. Each reads through the tables and keeps only what matches, which is
 * cheaper than indexing an object that is asked about only a few times. The answers are the same.
 */
#ifndef SYMBOLS_SCAN_H
#define SYMBOLS_SCAN_H

#include "symbols/table.h"

/* Gives the symbol that the address index would; -ENOENT if none covers `vaddr`. */
int scan_for_addr(struct table *tables, size_t table_count, uint64_t vaddr, struct symbol *symbol);

/* scan_for_addr() for up to OBJECT_BATCH addresses in one pass. A miss gets a NULL name. */
int scan_for_addrs(struct table *tables, size_t table_count, const uint64_t *vaddrs, size_t count,
		   struct symbol *symbols);

/* Visits every definition of `name`. */
int scan_for_name(struct table *tables, size_t table_count, const char *name, symbol_visitor *visit,
		  void *arg);

/* Visits each definition in a table. A name is valid only during its visit. */
int scan_table(struct table *table, symbol_visitor *visit, void *arg);

#endif
