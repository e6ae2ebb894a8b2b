/* SPDX-License-Identifier: BSD-2-Clause */
/* Both the host and the controller run this file, so it uses no C library. */
#include "control/trap_table.h"

#include "arch/freestanding.h"
#include "base/macros.h"

#define NOT_REMOVED UINT64_MAX

static size_t bucket_of(uint64_t addr)
{
	return (addr * 0x9e3779b97f4a7c15U >> 32) % TRAP_TABLE_BUCKETS;
}

/* Returns the link to the entry for `addr`, or 0. Links only point backwards, so the walk ends. */
static uint32_t find(const struct trap_table *table, uint64_t addr)
{
	uint32_t link = table->buckets[bucket_of(addr)];
	while (link != 0 && table->entries[link - 1].addr != addr)
		link = table->entries[link - 1].next;
	return link;
}

/* Returns the link to a new entry, which counts as removed; or 0. */
static uint32_t add(struct trap_table *table, uint64_t addr)
{
	if (table->count == TRAP_TABLE_CAPACITY)
		return 0;
	_Atomic uint32_t *bucket = &table->buckets[bucket_of(addr)];
	uint32_t link = ++table->count;
	struct trap_entry *entry = &table->entries[link - 1];
	entry->addr = addr;
	entry->removed_at = 0;
	entry->next = *bucket;
	*bucket = link;
	return link;
}

bool trap_table_set(struct trap_table *table, uint64_t addr, code_unit original)
{
	uint32_t link = find(table, addr);
	if (link == 0 && (link = add(table, addr)) == 0)
		return false;
	table->entries[link - 1].original = original;
	table->entries[link - 1].removed_at = NOT_REMOVED;
	return true;
}

void trap_table_remove(struct trap_table *table, uint64_t addr)
{
	uint32_t link = find(table, addr);
	if (link != 0 && table->entries[link - 1].removed_at == NOT_REMOVED)
		table->entries[link - 1].removed_at = ++table->clock;
}

void trap_table_clear(struct trap_table *table)
{
	table->cleared_at = table->clock + 1;
	for (uint32_t i = 0; i < table->count; i++)
		table->buckets[bucket_of(table->entries[i].addr)] = 0;
	table->count = 0;
	table->clock++;
}

/* Whether `size` bytes are those that a trap has from `offset` on. */
static bool is_part_of_trap(const unsigned char *bytes, size_t offset, size_t size)
{
	const code_unit trap = TRAP_INSTRUCTION;
	for (size_t i = 0; i < size; i++)
		if (bytes[i] != ((const unsigned char *)&trap)[offset + i])
			return false;
	return true;
}

/* Whether a word has the byte with which a trap starts. Stacks and data seldom do. */
static bool may_have_trap(const unsigned char *bytes)
{
	const uint64_t ones = UINT64_MAX / 0xff;
	const code_unit trap = TRAP_INSTRUCTION;
	uint64_t word;
	__builtin_memcpy(&word, bytes, sizeof(word));
	word ^= ones * *(const unsigned char *)&trap;
	return ((word - ones) & ~word & ones << 7) != 0; /* whether any byte is zero */
}

/* Returns the offset of the first word from `offset` on that may have a trap, or is incomplete. */
static size_t skip_clean_words(const unsigned char *bytes, size_t offset, size_t size)
{
	while (size - offset >= sizeof(uint64_t) && !may_have_trap(bytes + offset))
		offset += sizeof(uint64_t);
	return offset;
}

static void hide_one(const struct trap_table *table, uint64_t since, uint64_t addr,
		     unsigned char *bytes, size_t size)
{
	uint32_t link = find(table, align_down(addr, TRAP_SIZE));
	if (link == 0 || table->entries[link - 1].removed_at <= since)
		return;
	code_unit original = table->entries[link - 1].original;
	freestanding_copy(bytes, (const unsigned char *)&original + addr % TRAP_SIZE, size);
}

bool trap_table_hide(const struct trap_table *table, uint64_t since, uint64_t addr,
		     unsigned char *bytes, size_t size)
{
	size_t end = table->count != 0 ? size : 0;
	for (size_t done = 0; done < end;) {
		size_t offset = (addr + done) % TRAP_SIZE;
		size_t part = MIN(TRAP_SIZE - offset, end - done);
		if (is_part_of_trap(bytes + done, offset, part))
			hide_one(table, since, addr + done, bytes + done, part);
		done = skip_clean_words(bytes, done + part, end);
	}
	return table->cleared_at <= since;
}
