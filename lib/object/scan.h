/* SPDX-License-Identifier: BSD-2-Clause */
/* Answers without an index: passes over the tables that keep only what matches. */
#ifndef OBJECT_SCAN_H
#define OBJECT_SCAN_H

#include "object/table.h"

/* Gives what the address index would; -ENOENT if no symbol covers `vaddr`. */
int scan_for_addr(struct table *tables, size_t table_count, uint64_t vaddr, struct symbol *symbol);

/* Visits the definitions that the name index would. */
int scan_for_name(struct table *tables, size_t table_count, const char *name, symbol_visitor *visit,
		  void *arg);

/* Visits a table's definitions, and keeps none of their names. */
int scan_table(struct table *table, symbol_visitor *visit, void *arg);

#endif
