/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One unit's source positions, by address. The rows would take six times the memory of the program
 * that encodes them, and faulting that in would take longer than running it. So the table keeps the
 * state at the start of each block of rows, and decodes a block again when an address falls into
 * it.
 *
 * Each sequence is searched by itself. The rows of code that the linker discarded start at address
 * 0, and in one sorted list they would mix with real ones.
 */
#ifndef DWARF_LINE_TABLE_H
#define DWARF_LINE_TABLE_H

#include "base/spans.h"
#include "dwarf/line_program.h"

struct line_position {
	uint32_t file;
	uint32_t line;
	uint32_t column;
};

struct line_table {
	struct spans sequences; /* each leads to its first block */
	VECTOR(struct line_block) blocks;
	struct line_program program;
	VECTOR(struct line_state) starts; /* of each block */
};

/* Damage keeps the sequences that came before it. */
int line_table_init(struct line_table *table, struct unit *unit);
void line_table_deinit(struct line_table *table);

/* Gives NULL if no sequence covers `vaddr`. Returns how many bytes that added, or -ENOMEM. */
int line_table_find(struct line_table *table, uint64_t vaddr, const struct line_position **found);

/* Without the blocks that have been decoded. */
size_t line_table_memory(const struct line_table *table);

#endif
