/* SPDX-License-Identifier: BSD-2-Clause */
/* USDT semaphores: 16-bit counters in the target, which we lower by as much as we raised them. */
#include "control/controller.h"

#define FOR_EACH_SLOT(slot, list)                                                                  \
	for (struct semaphore * (slot) = (list)->items;                                            \
	     (slot) != NULL && (slot) != (list)->items + (list)->count; (slot)++)

static int read_counter(int fd, uint64_t addr)
{
	uint16_t value = 0;
	return SYS(pread64, fd, &value, sizeof(value), addr) == sizeof(value) ? value : -EFAULT;
}

static int write_counter(int fd, uint64_t addr, int value)
{
	uint16_t narrow = (uint16_t)value;
	return SYS(pwrite64, fd, &narrow, sizeof(narrow), addr) == sizeof(narrow) ? 0 : -EFAULT;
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

int semaphore_raise(struct controller *c, uint64_t addr)
{
	int value = read_counter(c->memory.fd, addr);
	if (value < 0 || value == UINT16_MAX)
		return value < 0 ? value : -EOVERFLOW;

	struct semaphore *semaphore = find(&c->semaphores, addr);
	if (semaphore == NULL && (semaphore = add(&c->semaphores, addr)) == NULL)
		return -ENOMEM;
	int error = write_counter(c->memory.fd, addr, value + 1);
	semaphore->raised += error == 0;
	return error;
}

static void lower_by(int fd, uint64_t addr, int amount)
{
	int value = read_counter(fd, addr);
	if (value > 0 && amount > 0)
		write_counter(fd, addr, MAX(value - amount, 0));
}

int semaphore_lower(struct controller *c, uint64_t addr)
{
	struct semaphore *semaphore = find(&c->semaphores, addr);
	if (semaphore == NULL || semaphore->raised == 0)
		return -ENOENT;
	semaphore->raised--;
	lower_by(c->memory.fd, addr, 1);
	return 0;
}

void semaphores_lower_all(struct controller *c)
{
	FOR_EACH_SLOT(slot, &c->semaphores) {
		lower_by(c->memory.fd, slot->addr, slot->raised);
		slot->raised = 0;
	}
}

void semaphores_drop_unmapped(struct controller *c)
{
	struct semaphores *list = &c->semaphores;
	for (size_t i = list->count; i-- > 0;)
		if (read_counter(c->memory.fd, list->items[i].addr) < 0)
			list->items[i] = list->items[--list->count];
}

/* The client may have raised or lowered one since the fork, so the parent's value is the guide. */
void semaphores_clean_child(const struct controller *c, int child_fd)
{
	FOR_EACH_SLOT(slot, &c->semaphores) {
		int parent = read_counter(c->memory.fd, slot->addr);
		int drift = parent >= 0 ? read_counter(child_fd, slot->addr) - parent : 0;
		lower_by(child_fd, slot->addr, slot->raised + drift);
	}
}
