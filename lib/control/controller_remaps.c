/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Second mappings of code, such as V8 makes of its builtins. Each of the client's breakpoints has a
 * mirror in each of them. The host finds the mappings, since it knows which the loader has made.
 */
#include "control/controller.h"

#define FOR_EACH_REMAP(remap, list)                                                                \
	for (const struct remap *(remap) = (list)->items;                                          \
	     (remap) != (list)->items + (list)->count; (remap)++)

/* Gives 0 if the mapping does not have that code. */
static uint64_t mirror_addr(const struct remap *remap, uint64_t origin)
{
	return origin - remap->origin < remap->size ? remap->addr + (origin - remap->origin) : 0;
}

/* Returns whether the mirror is new. With mremap(), the trap has come along instead. */
static bool add_mirror(struct controller *c, const struct remap *remap, uint64_t origin)
{
	uint64_t addr = mirror_addr(remap, origin);
	int found = addr != 0 ? tracee_peek(tracee_of(c), addr) : -EFAULT;
	if (found == -EFAULT || found == -ESRCH)
		return false;

	unsigned char byte = breakpoint_find(c, origin)->code.first;
	bool moved = found == TRAP_BYTE && tracee_peek(tracee_of(c), origin) == -EFAULT;
	struct site site = { .checked = true,
			     .byte_known = found == TRAP_BYTE,
			     .byte = byte,
			     .untouchable = remap->shared || (found != byte && !moved) };
	int result = breakpoint_set(c, addr, OWNER_MIRROR, site);
	if (result < 0 && result != -EEXIST)
		report_failure(c, FAILURE_NOT_MIRRORED, origin);
	else
		breakpoint_find(c, addr)->origin = origin;
	return result >= 0 && !moved;
}

void remaps_mirror(struct controller *c, uint64_t origin)
{
	FOR_EACH_REMAP(remap, &c->breakpoints.remaps)
		add_mirror(c, remap, origin);
}

/* A mirror that cannot be deleted now is stepped over unseen. */
void remaps_unmirror(struct controller *c, uint64_t origin)
{
	FOR_EACH_REMAP(remap, &c->breakpoints.remaps)
		breakpoint_delete(c, mirror_addr(remap, origin), OWNER_MIRROR);
}

static bool is_listed(const struct remaps *remaps, const struct breakpoint *mirror)
{
	FOR_EACH_REMAP(remap, remaps)
		if (mirror_addr(remap, mirror->origin) == mirror->addr)
			return true;
	return false;
}

/* Returns false if the table has moved, and the walk has to start again. */
static bool mirror_all(struct controller *c, bool in_time)
{
	const struct breakpoint *slots = c->breakpoints.slots;
	FOR_EACH_BREAKPOINT(slot, &c->breakpoints) {
		uint64_t origin = slot->addr;
		if ((slot->owners & OWNER_CLIENT) == 0)
			continue;
		FOR_EACH_REMAP(remap, &c->breakpoints.remaps)
			if (add_mirror(c, remap, origin) && !in_time)
				report_failure(c, FAILURE_MIRRORED_LATE, origin);
		if (c->breakpoints.slots != slots)
			return false;
	}
	return true;
}

void remaps_update(struct controller *c, const struct remaps *remaps, bool in_time)
{
	struct breakpoints *table = &c->breakpoints;
	if (remaps->count == 0 && table->remaps.count == 0)
		return;
	if (remaps->count > MAX_REMAPS)
		report_failure(c, FAILURE_NOT_MIRRORED, remaps->items[0].origin);
	table->remaps.count = MIN(remaps->count, MAX_REMAPS);
	bare_copy(table->remaps.items, remaps->items, table->remaps.count * sizeof(struct remap));

	FOR_EACH_BREAKPOINT(slot, table)
		if ((slot->owners & OWNER_MIRROR) != 0 && !slot->copied &&
		    !is_listed(&table->remaps, slot))
			breakpoint_delete(c, slot->addr, OWNER_MIRROR);
	while (!mirror_all(c, in_time))
		continue;
}
