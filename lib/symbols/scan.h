/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers without an index: passes over the tables that keep only what matches. */
#ifndef SYMBOLS_SCAN_H
#define SYMBOLS_SCAN_H

#include "symbols/table.h"

/* Gives what the address index would; -ENOENT if no symbol covers `vaddr`. */
int scan_for_addr(struct table *tables, size_t table_count, uint64_t vaddr, struct symbol *symbol);

/* The same in one pass for up to OBJECT_BATCH addresses. One that is not covered gets no name. */
int scan_for_addrs(struct table *tables, size_t table_count, const uint64_t *vaddrs, size_t count,
		   struct symbol *symbols);

/* Visits the definitions that the name index would. */
int scan_for_name(struct table *tables, size_t table_count, const char *name, symbol_visitor *visit,
		  void *arg);

/* Visits a table's definitions, and keeps none of their names. */
int scan_table(struct table *table, symbol_visitor *visit, void *arg);

#endif
