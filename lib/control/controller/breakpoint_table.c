/* SPDX-License-Identifier: BSD-2-Clause */
/* The hash table of breakpoints, by address. Records are never removed, except by an exec. */
#include "control/controller/breakpoints_private.h"

#define FIRST_CAPACITY 256

void breakpoints_deinit(struct breakpoints *table)
{
	block_destroy(table->slots, table->capacity * sizeof(*table->slots));
}

void breakpoints_forget(struct traced_process *p)
{
	struct breakpoints *table = &p->vm->breakpoints;
	trap_table_clear(&p->traps);
	breakpoints_deinit(table);
	freestanding_fill(table, 0, sizeof(*table));
}

bool breakpoints_copy(struct breakpoints *to, const struct breakpoints *from)
{
	size_t size = from->capacity * sizeof(*from->slots);
	struct breakpoint *slots = size != 0 ? block_create(size) : NULL;
	if (size != 0 && slots == NULL)
		return false;
	*to = *from;
	to->slots = freestanding_copy(slots, from->slots, size);
	return true;
}

/* Returns the slot that has `addr`, or the empty one where it belongs. */
static struct breakpoint *slot_for(struct breakpoint *slots, size_t capacity, uint64_t addr)
{
	for (size_t i = (addr * 0x9e3779b97f4a7c15U) >> 32;; i++) {
		struct breakpoint *slot = &slots[i & (capacity - 1)];
		if (slot->addr == addr || slot->addr == 0)
			return slot;
	}
}

struct breakpoint *breakpoint_find(const struct traced_process *p, uint64_t addr)
{
	if (p->vm->breakpoints.slots == NULL)
		return NULL;
	struct breakpoint *slot =
		slot_for(p->vm->breakpoints.slots, p->vm->breakpoints.capacity, addr);
	return slot->addr != 0 ? slot : NULL;
}

struct breakpoint *breakpoint_find_or_add(struct traced_process *p, uint64_t addr)
{
	struct breakpoints *table = &p->vm->breakpoints;
	struct breakpoint *slot = breakpoint_find(p, addr);
	if (slot != NULL)
		return slot;

	if (table->used >= table->capacity / 2) {
		size_t capacity = MAX(2 * table->capacity, FIRST_CAPACITY);
		struct breakpoint *slots = block_create(capacity * sizeof(*slots));
		if (slots == NULL)
			return NULL;
		FOR_EACH_BREAKPOINT(old, table)
			if (old->addr != 0)
				*slot_for(slots, capacity, old->addr) = *old;
		block_destroy(table->slots, table->capacity * sizeof(*slots));
		table->slots = slots;
		table->capacity = capacity;
	}
	table->used++;
	slot = slot_for(table->slots, table->capacity, addr);
	slot->addr = addr;
	return slot;
}

unsigned breakpoint_owners(const struct traced_process *p, uint64_t addr)
{
	const struct breakpoint *breakpoint = breakpoint_find(p, addr);
	return breakpoint != NULL ? breakpoint->owners : 0;
}

uint64_t breakpoint_for_client(const struct traced_process *p, uint64_t addr)
{
	unsigned owners = breakpoint_owners(p, addr);
	if ((owners & OWNER_CLIENT) != 0)
		return addr;
	if ((owners & OWNER_DUPLICATE) == 0)
		return 0;
	const struct breakpoint *origin = breakpoint_find(p, breakpoint_find(p, addr)->origin);
	return breakpoint_is_wanted(origin) ? origin->addr : 0;
}
