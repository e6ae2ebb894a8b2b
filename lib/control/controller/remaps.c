/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Second mappings of code, such as V8 makes of its builtins. Each of the client's breakpoints has a
 * duplicate in each of them, and an announced uprobe has one wherever the kernel does not repeat
 * the uprobe. The host finds the mappings, since it knows which ones the loader has made.
 */
#include "control/controller/controller.h"

#define FOR_EACH_REMAP(remap, list)                                                                \
	for (const struct remap *(remap) = (list)->items;                                          \
	     (remap) != (list)->items + (list)->count; (remap)++)

/* Gives 0 if the mapping does not have that code. */
static uint64_t duplicate_addr(const struct remap *remap, uint64_t origin)
{
	return origin - remap->origin < remap->size ? remap->addr + (origin - remap->origin) : 0;
}

static bool has_probe(const struct breakpoint *slot)
{
	return (slot->owners & OWNER_CLIENT) != 0 && slot->is_probe;
}

/* No kernel puts a uprobe in a shared mapping, and older ones put none in a writable one. */
static bool lacks_uprobe(const struct traced_process *p, const struct remap *remap, uint64_t origin,
			 int64_t found)
{
	return remap->shared ||
	       (found != TRAP_INSTRUCTION && tracee_peek(tracee_of(p), origin) == TRAP_INSTRUCTION);
}

/* Each scan tries again to set a duplicate, but only the first failure is reported. */
static void note_result(struct traced_process *p, uint64_t addr, uint64_t origin, bool failed)
{
	struct breakpoint *duplicate = breakpoint_find(p, addr);
	if (failed && (duplicate == NULL || !duplicate->duplicate_failed))
		report_failure(p, FAILURE_NOT_DUPLICATED, origin);
	if (duplicate == NULL)
		return;
	duplicate->duplicate_failed = failed;
	duplicate->origin = origin;
}

/* Returns whether the duplicate is new. It is not if mremap() has moved the trap there. */
static bool add_duplicate(struct traced_process *p, const struct remap *remap, uint64_t origin)
{
	uint64_t addr = duplicate_addr(remap, origin);
	int64_t found = addr != 0 ? tracee_peek(tracee_of(p), addr) : -EFAULT;
	if (found == -EFAULT || found == -ESRCH)
		return false;

	const struct breakpoint *source = breakpoint_find(p, origin);
	if (!has_probe(source) && !(source->guarded && lacks_uprobe(p, remap, origin, found)))
		return false;

	code_unit unit = source->code.first;
	bool moved = found == TRAP_INSTRUCTION && tracee_peek(tracee_of(p), origin) == -EFAULT;
	bool has_uprobe = found != unit || (source->guarded && has_probe(source));
	struct site site = { .checked = true,
			     .original_known = found == TRAP_INSTRUCTION,
			     .original = unit,
			     .register_only = remap->shared || (has_uprobe && !moved) };
	int result = breakpoint_set(p, addr, OWNER_DUPLICATE, site);
	note_result(p, addr, origin, result < 0 && result != -EEXIST);
	return result >= 0 && !moved;
}

void remaps_add_duplicates(struct traced_process *p, uint64_t origin)
{
	FOR_EACH_REMAP(remap, &p->vm->breakpoints.remaps)
		add_duplicate(p, remap, origin);
}

/* A duplicate that cannot be deleted now is stepped over unseen. */
static void remove_duplicate(struct traced_process *p, uint64_t addr)
{
	struct breakpoint *duplicate = breakpoint_find(p, addr);
	if (duplicate != NULL)
		duplicate->duplicate_failed = false;
	breakpoint_delete(p, addr, OWNER_DUPLICATE);
}

void remaps_renew_duplicates(struct traced_process *p, uint64_t origin)
{
	FOR_EACH_REMAP(remap, &p->vm->breakpoints.remaps)
		remove_duplicate(p, duplicate_addr(remap, origin));
	remaps_add_duplicates(p, origin);
}

/*
 * Whether a duplicate is in a second mapping, and not in a copy, which may even have replaced the
 * original.
 */
static bool was_for_remap(const struct breakpoint *slot)
{
	return ((slot->owners & OWNER_DUPLICATE) != 0 || slot->duplicate_failed) && !slot->copied &&
	       slot->origin != slot->addr;
}

static bool is_listed(const struct remaps *remaps, const struct breakpoint *duplicate)
{
	FOR_EACH_REMAP(remap, remaps)
		if (duplicate_addr(remap, duplicate->origin) == duplicate->addr)
			return true;
	return false;
}

/* Returns false if the table has moved, and the walk has to start again. */
static bool duplicate_all(struct traced_process *p, bool in_time)
{
	const struct breakpoint *slots = p->vm->breakpoints.slots;
	FOR_EACH_BREAKPOINT(slot, &p->vm->breakpoints) {
		uint64_t origin = slot->addr;
		if (!breakpoint_is_wanted(slot))
			continue;
		FOR_EACH_REMAP(remap, &p->vm->breakpoints.remaps)
			if (add_duplicate(p, remap, origin) && !in_time)
				report_failure(p, FAILURE_DUPLICATED_LATE, origin);
		if (p->vm->breakpoints.slots != slots)
			return false;
	}
	return true;
}

void remaps_update(struct traced_process *p, const struct remaps *remaps, bool in_time)
{
	struct breakpoints *table = &p->vm->breakpoints;
	if (remaps->count == 0 && table->remaps.count == 0)
		return;
	if (remaps->count > MAX(MAX_REMAPS, table->remaps_found))
		report_failure(p, FAILURE_NOT_DUPLICATED, remaps->items[0].origin);
	table->remaps_found = remaps->count;
	table->remaps.count = MIN(remaps->count, MAX_REMAPS);
	freestanding_copy(table->remaps.items, remaps->items,
			  table->remaps.count * sizeof(struct remap));

	FOR_EACH_BREAKPOINT(slot, table)
		if (was_for_remap(slot) && !is_listed(&table->remaps, slot))
			remove_duplicate(p, slot->addr);
	while (!duplicate_all(p, in_time))
		continue;
}
