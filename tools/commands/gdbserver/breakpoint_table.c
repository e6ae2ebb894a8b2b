/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/gdbserver/breakpoint_table.h"

#include <errno.h>

static struct breakpoint *find(const struct breakpoint_table *table, uint64_t addr)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->items[i].addr == addr)
			return &table->items[i];
	return NULL;
}

static void append(struct breakpoint_table *table, struct breakpoint breakpoint)
{
	table->items = must(reallocarray(table->items, table->count + 1, sizeof(*table->items)));
	table->items[table->count++] = breakpoint;
}

static void put(struct breakpoint_table *table, struct breakpoint breakpoint)
{
	struct breakpoint *known = find(table, breakpoint.addr);
	if (known != NULL)
		*known = breakpoint;
	else
		append(table, breakpoint);
}

int breakpoint_table_insert(struct breakpoint_table *table, struct proc_handle *handle,
			    uint64_t addr)
{
	/* One that gdb has not removed may have gone with its library, of which gdb says nothing.
	 */
	const struct breakpoint *known = find(table, addr);
	bool is_set = known != NULL && known->removed && known->has_trap;
	unsigned long saved;
	if (!is_set && proc_bkptset(handle, addr, &saved) != 0 && errno != EEXIST)
		return -1;
	put(table, (struct breakpoint){ .addr = addr, .has_trap = true });
	return 0;
}

void breakpoint_table_insert_without_trap(struct breakpoint_table *table, uint64_t addr)
{
	put(table, (struct breakpoint){ .addr = addr });
}

static void delete_now(struct proc_handle *handle, uint64_t addr)
{
	if (proc_bkptdel(handle, addr, 0) != 0 && errno != ENOENT && errno != ESRCH)
		complain_of_library();
}

void breakpoint_table_remove(struct breakpoint_table *table, struct proc_handle *handle,
			     uint64_t addr)
{
	/* One that is not known may have been set through the other side of a vfork. */
	struct breakpoint *known = find(table, addr);
	if (known != NULL)
		known->removed = true;
	else
		delete_now(handle, addr);
}

void breakpoint_table_remove_all(struct breakpoint_table *table)
{
	for (size_t i = 0; i < table->count; i++)
		table->items[i].removed = true;
}

bool breakpoint_table_has(const struct breakpoint_table *table, uint64_t addr)
{
	const struct breakpoint *known = find(table, addr);
	return known != NULL && !known->removed;
}

void breakpoint_table_flush(struct breakpoint_table *table, struct proc_handle *handle)
{
	size_t kept = 0;
	for (size_t i = 0; i < table->count; i++) {
		struct breakpoint breakpoint = table->items[i];
		if (!breakpoint.removed)
			table->items[kept++] = breakpoint;
		else if (breakpoint.has_trap)
			delete_now(handle, breakpoint.addr);
	}
	table->count = kept;
}

void breakpoint_table_copy(struct breakpoint_table *to, const struct breakpoint_table *from)
{
	for (size_t i = 0; i < from->count; i++)
		append(to, from->items[i]);
}

void breakpoint_table_clear(struct breakpoint_table *table)
{
	free(table->items);
	*table = (struct breakpoint_table){ 0 };
}
