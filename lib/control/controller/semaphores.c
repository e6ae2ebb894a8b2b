/* SPDX-License-Identifier: BSD-2-Clause */

#include "control/controller/controller.h"

#define FOR_EACH_SLOT(slot, list)                                                                  \
	for (struct semaphore * (slot) = (list)->items;                                            \
	     (slot) != NULL && (slot) != (list)->items + (list)->count; (slot)++)

static int read_counter(struct tracee tracee, uint64_t addr)
{
	uint16_t value = 0;
	long done = tracee_read(tracee, addr, &value, sizeof(value));
	return done == sizeof(value) ? value : done < 0 ? (int)done : -EFAULT;
}

static int write_counter(struct tracee tracee, uint64_t addr, int value)
{
	uint16_t narrow = (uint16_t)value;
	long done = tracee_write(tracee, addr, &narrow, sizeof(narrow));
	return done == sizeof(narrow) ? 0 : done < 0 ? (int)done : -EFAULT;
}

static struct semaphore *find(const struct semaphores *list, uint64_t addr)
{
	FOR_EACH_SLOT(slot, list)
		if (slot->addr == addr)
			return slot;
	return NULL;
}

static struct semaphore *add(struct semaphores *list, uint64_t addr)
{
	if (list->count == list->capacity) {
		struct semaphore *items = block_grow(list->items, &list->capacity, sizeof(*items));
		if (items == NULL)
			return NULL;
		list->items = items;
	}
	list->items[list->count] = (struct semaphore){ .addr = addr };
	return &list->items[list->count++];
}

int semaphore_raise(struct traced_process *p, uint64_t addr)
{
	int value = read_counter(tracee_of(p), addr);
	if (value < 0 || value == UINT16_MAX)
		return value < 0 ? value : -EOVERFLOW;

	struct semaphore *semaphore = find(&p->vm->semaphores, addr);
	if (semaphore == NULL && (semaphore = add(&p->vm->semaphores, addr)) == NULL)
		return -ENOMEM;
	int error = write_counter(tracee_of(p), addr, value + 1);
	semaphore->raised += error == 0;
	return error;
}

/* A semaphore whose memory has gone needs no lowering. */
static int lower_by(struct tracee tracee, uint64_t addr, int amount)
{
	int value = amount > 0 ? read_counter(tracee, addr) : 0;
	int error = value > 0 ? write_counter(tracee, addr, MAX(value - amount, 0)) : 0;
	return value == -EAGAIN ? value : error == -ESRCH ? 0 : error;
}

int semaphore_lower(struct traced_process *p, uint64_t addr)
{
	struct semaphore *semaphore = find(&p->vm->semaphores, addr);
	if (semaphore == NULL || semaphore->raised == 0)
		return -ENOENT;
	int error = lower_by(tracee_of(p), addr, 1);
	semaphore->raised -= error == 0;
	return error;
}

bool semaphores_lower_all(struct traced_process *p)
{
	FOR_EACH_SLOT(slot, &p->vm->semaphores) {
		int error = lower_by(tracee_of(p), slot->addr, slot->raised);
		if (error == -EAGAIN)
			return false;
		if (error < 0)
			report_failure(p, FAILURE_SEMAPHORE_LEFT, slot->addr);
		slot->raised = 0;
	}
	return true;
}

void semaphores_drop_unmapped(struct traced_process *p)
{
	struct semaphores *list = &p->vm->semaphores;
	for (size_t i = list->count; i-- > 0;)
		if (read_counter(tracee_of(p), list->items[i].addr) == -EFAULT)
			list->items[i] = list->items[--list->count];
}

/* The client may have raised or lowered one since the fork, so go by the parent's value. */
static int share_in_child(const struct traced_process *p, const struct semaphore *slot,
			  struct tracee child)
{
	int parent = read_counter(tracee_of(p), slot->addr);
	return slot->raised + (parent >= 0 ? read_counter(child, slot->addr) - parent : 0);
}

void semaphores_clean_child(const struct traced_process *p, struct tracee child)
{
	FOR_EACH_SLOT(slot, &p->vm->semaphores)
		if (lower_by(child, slot->addr, share_in_child(p, slot, child)) < 0)
			report_failure(p, FAILURE_SEMAPHORE_LEFT, slot->addr);
}

bool semaphores_inherit(struct traced_process *child, const struct traced_process *parent)
{
	FOR_EACH_SLOT(slot, &parent->vm->semaphores) {
		struct semaphore *copy = add(&child->vm->semaphores, slot->addr);
		if (copy == NULL)
			return false;
		copy->raised = MAX(share_in_child(parent, slot, tracee_of(child)), 0);
	}
	return true;
}

void semaphores_deinit(struct semaphores *list)
{
	block_destroy(list->items, list->capacity * sizeof(*list->items));
}
