/* SPDX-License-Identifier: BSD-2-Clause */
/* One unit's source positions, by address. The lock of `struct units` guards it. */
#ifndef DWARF_LINE_TABLE_H
#define DWARF_LINE_TABLE_H

#include "base/arena.h"
#include "dwarf/line_program.h"
#include "dwarf/units.h"

struct line_table {
	struct line_names names;
	VECTOR(struct line_row) rows;
	VECTOR(size_t) sequence_ends; /* each sequence's rows follow those of the one before */
	struct spans sequences;
};

/* Fails only for a shortage: damage is logged, and keeps the sequences that came before it. */
int line_table_init(struct line_table *table, const struct units *units, const struct unit *unit);
void line_table_deinit(struct line_table *table);

/* Returns NULL if no sequence covers `vaddr`. */
const struct line_row *line_table_row_at(const struct line_table *table, uint64_t vaddr);

/* Gives the path of a file, or NULL if there is no such number. It is kept in `paths`. */
int line_table_path(struct line_table *table, uint64_t file, struct arena *paths,
		    const char **path);

size_t line_table_memory(const struct line_table *table);

#endif
