/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The breakpoints that gdb has set in one process. gdb removes them all at each stop and sets them
 * again, and does so with one to step over it. But the library hides its traps from reads, and
 * steps over them itself. So a removal only marks the breakpoint, until a thread could reach it.
 */
#ifndef TOOLS_COMMANDS_GDBSERVER_BREAKPOINT_TABLE_H
#define TOOLS_COMMANDS_GDBSERVER_BREAKPOINT_TABLE_H

#include "common/tool.h"

struct breakpoint {
	uint64_t addr;
	bool has_trap; /* one in memory that cannot be run has none */
	bool removed;
};

/* Start with all zeroes. */
struct breakpoint_table {
	struct breakpoint *items;
	size_t count;
};

/* Returns -1 as proc_bkptset() does. */
int breakpoint_table_insert(struct breakpoint_table *table, struct proc_handle *handle,
			    uint64_t addr);
void breakpoint_table_insert_without_trap(struct breakpoint_table *table, uint64_t addr);
void breakpoint_table_remove(struct breakpoint_table *table, struct proc_handle *handle,
			     uint64_t addr);
void breakpoint_table_remove_all(struct breakpoint_table *table);
bool breakpoint_table_has(const struct breakpoint_table *table, uint64_t addr);

/* Deletes those that gdb has removed from the process. */
void breakpoint_table_flush(struct breakpoint_table *table, struct proc_handle *handle);

/* These leave the process alone. `to` must be empty. */
void breakpoint_table_copy(struct breakpoint_table *to, const struct breakpoint_table *from);
void breakpoint_table_clear(struct breakpoint_table *table);

#endif
