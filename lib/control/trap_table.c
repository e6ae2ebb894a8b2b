/* SPDX-License-Identifier: BSD-2-Clause */
/* Both the host and the controller run this file, so it uses no C library. */
#include "control/trap_table.h"

#include <errno.h>
#include <sys/mman.h>

#include "arch/freestanding.h"
#include "base/macros.h"

#define NOT_REMOVED UINT64_MAX

static size_t bucket_of(uint64_t addr)
{
	return (addr * 0x9e3779b97f4a7c15U >> 32) % TRAP_TABLE_BUCKETS;
}

static size_t view_size(size_t view)
{
	return ((size_t)TRAP_TABLE_FIRST << view) * sizeof(struct trap_entry);
}

/*
 * The controller allocates the pages beforehand, so that a lack of memory is an error and no
 * SIGBUS. In the host, mremap() with an old size of 0 makes another, longer mapping of the same
 * file.
 */
static long map_file(const struct trap_table *table, size_t size)
{
	if (table->first_page != NULL)
		return SYS(mremap, table->first_page, 0, size, MREMAP_MAYMOVE);
	long error = SYS(fallocate, table->fd, 0, 0, size);
	return error < 0 ? error
			 : SYS(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, table->fd, 0);
}

/* Returns NULL without memory. Several threads of the host may race to map the same view. */
static struct trap_entry *get_view(struct trap_table *table, size_t view)
{
	struct trap_entry *entries = table->views[view];
	if (entries != NULL)
		return entries;
	long addr = map_file(table, view_size(view));
	if (addr < 0)
		return NULL;
	if (atomic_compare_exchange_strong(&table->views[view], &entries,
					   (struct trap_entry *)addr))
		return (struct trap_entry *)addr;
	SYS(munmap, addr, view_size(view));
	return entries;
}

void trap_table_unmap_views(struct trap_table *table)
{
	for (size_t view = 0; view < TRAP_TABLE_VIEWS; view++) {
		struct trap_entry *entries = atomic_exchange(&table->views[view], NULL);
		if (entries != NULL)
			SYS(munmap, entries, view_size(view));
	}
}

/* Returns NULL without memory. */
static struct trap_entry *entry_at(struct trap_table *table, uint32_t index)
{
	if (index < TRAP_TABLE_FIRST)
		return &table->shared->first[index];
	uint32_t in_file = index - TRAP_TABLE_FIRST;
	size_t view = 0;
	while (view < TRAP_TABLE_VIEWS && in_file >= TRAP_TABLE_FIRST << view)
		view++;
	struct trap_entry *entries = view < TRAP_TABLE_VIEWS ? get_view(table, view) : NULL;
	return entries != NULL ? &entries[in_file] : NULL;
}

/* Returns 0, -ENOENT or -ENOMEM. Links only point backwards, so the walk ends. */
static int find(struct trap_table *table, uint64_t addr, struct trap_entry **result)
{
	for (uint32_t link = table->shared->buckets[bucket_of(addr)]; link != 0;) {
		struct trap_entry *entry = entry_at(table, link - 1);
		if (entry == NULL)
			return -ENOMEM;
		if (entry->addr == addr) {
			*result = entry;
			return 0;
		}
		link = entry->next;
	}
	return -ENOENT;
}

/* Returns a new entry, which counts as removed; or NULL. */
static struct trap_entry *add(struct trap_table *table, uint64_t addr)
{
	struct trap_entry *entry = entry_at(table, table->shared->count);
	if (entry == NULL)
		return NULL;
	_Atomic uint32_t *bucket = &table->shared->buckets[bucket_of(addr)];
	entry->addr = addr;
	entry->removed_at = 0;
	entry->next = *bucket;
	*bucket = ++table->shared->count;
	return entry;
}

bool trap_table_set(struct trap_table *table, uint64_t addr, code_unit original)
{
	struct trap_entry *entry = NULL;
	if (find(table, addr, &entry) == -ENOENT)
		entry = add(table, addr);
	if (entry == NULL)
		return false;
	entry->original = original;
	entry->removed_at = NOT_REMOVED;
	return true;
}

void trap_table_remove(struct trap_table *table, uint64_t addr)
{
	struct trap_entry *entry = NULL;
	if (find(table, addr, &entry) == 0 && entry->removed_at == NOT_REMOVED)
		entry->removed_at = ++table->shared->clock;
}

/* The file keeps its size, since a reader may still be following a link into it. */
void trap_table_clear(struct trap_table *table)
{
	struct shared_traps *shared = table->shared;
	shared->cleared_at = shared->clock + 1;
	for (uint32_t i = 0; i < shared->count; i++) {
		const struct trap_entry *entry = entry_at(table, i);
		if (entry != NULL)
			shared->buckets[bucket_of(entry->addr)] = 0;
	}
	shared->count = 0;
	shared->clock++;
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

/* Returns false without memory. */
static bool hide_one(struct trap_table *table, uint64_t since, uint64_t addr, unsigned char *bytes,
		     size_t size)
{
	struct trap_entry *entry = NULL;
	int error = find(table, align_down(addr, TRAP_SIZE), &entry);
	if (error == 0 && entry->removed_at > since) {
		code_unit original = entry->original;
		freestanding_copy(bytes, (const unsigned char *)&original + addr % TRAP_SIZE, size);
	}
	return error != -ENOMEM;
}

int trap_table_hide(struct trap_table *table, uint64_t since, uint64_t addr, unsigned char *bytes,
		    size_t size)
{
	size_t end = table->shared->count != 0 ? size : 0;
	for (size_t done = 0; done < end;) {
		size_t offset = (addr + done) % TRAP_SIZE;
		size_t part = MIN(TRAP_SIZE - offset, end - done);
		if (is_part_of_trap(bytes + done, offset, part) &&
		    !hide_one(table, since, addr + done, bytes + done, part))
			return -ENOMEM;
		done = skip_clean_words(bytes, done + part, end);
	}
	return table->shared->cleared_at <= since ? 0 : -EAGAIN;
}
