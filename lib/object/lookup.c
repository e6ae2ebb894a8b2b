/* SPDX-License-Identifier: BSD-2-Clause */
/* An object's lookups: through an index where there is one, and by a scan while that is cheaper. */
#include "base/error.h"
#include "base/text.h"
#include "object/internal.h"
#include "symbols/demangle.h"
#include "symbols/scan.h"

/* Building an index costs about as much as this many scans. */
#define MAX_SCANS 8

static struct addr_index *addr_index_of(struct object_file *object)
{
	return atomic_load_explicit(&object->by_addr, memory_order_acquire);
}

static bool should_scan(struct object_file *object, size_t lookups)
{
	return addr_index_of(object) == NULL &&
	       atomic_fetch_add(&object->scans, (unsigned)lookups) + lookups <= MAX_SCANS;
}

int object_index(struct object_file *object)
{
	if (addr_index_of(object) != NULL)
		return 0;

	LOCK_OR_FAIL(&object->lock);
	struct addr_index *index = object->by_addr;
	int error =
		index == NULL ? addr_index_create(object->tables, object->table_count, &index) : 0;
	if (error == 0)
		object->by_addr = index;
	return error;
}

static int index_names(struct object_file *object)
{
	if (LIKELY(atomic_load_explicit(&object->by_name, memory_order_acquire) != NULL))
		return 0;
	int error = object_index(object);
	if (error < 0)
		return error;

	LOCK_OR_FAIL(&object->lock);
	struct name_index *index = object->by_name;
	if (index == NULL)
		error = name_index_create(object->tables, object->table_count,
					  &addr_index_of(object)->sorted, &index);
	if (error == 0)
		object->by_name = index;
	return error;
}

static inline int symbol_in(struct object_file *object, const struct addr_index *index,
			    uint32_t slot, struct symbol *symbol)
{
	int error = entry_symbol(object->tables, &index->sorted.entries[slot], symbol);
	symbol->slot = slot;
	return error;
}

static int versioned_symbol_in(struct object_file *object, uint32_t slot, struct symbol *symbol)
{
	const struct sym_entry *entry = &addr_index_of(object)->sorted.entries[slot];
	int error = entry_versioned_symbol(object->tables, entry, symbol);
	symbol->slot = slot;
	return error;
}

static int visit_slot(struct object_file *object, uint32_t slot, symbol_visitor *visit, void *arg)
{
	struct symbol symbol;
	int error = versioned_symbol_in(object, slot, &symbol);
	return error < 0 ? error : visit(arg, &symbol);
}

int object_symbol_at(struct object_file *object, uint64_t vaddr, struct symbol *symbol)
{
	if (UNLIKELY(addr_index_of(object) == NULL)) {
		if (should_scan(object, 1))
			return scan_for_addr(object->tables, object->table_count, vaddr, symbol);
		int error = object_index(object);
		if (error < 0)
			return error;
	}
	const struct addr_index *index = addr_index_of(object);
	uint32_t slot = addr_index_find(index, vaddr);
	return slot != NO_SLOT ? symbol_in(object, index, slot, symbol) : -ENOENT;
}

static __attribute__((noinline)) int name_at_slowly(struct object_file *object, uint64_t vaddr,
						    char *name, size_t size, GElf_Sym *elf)
{
	struct symbol symbol;
	const char *demangled = "";
	int error = object_symbol_at(object, vaddr, &symbol);
	if (error == 0 && size != 0)
		error = object_demangle(object, &symbol, &demangled);
	if (error != 0)
		return error;

	text_copy(name, size, demangled);
	*elf = symbol.elf;
	return 0;
}

/* Returns the demangled name if it is already in memory, or else NULL. */
static inline const char *warm_name(struct object_file *object, const struct sym_entry *entry,
				    uint32_t slot)
{
	const char *cached = object_cached_name(object, slot);
	if (cached != NULL)
		return cached;
	const char *raw =
		strtab_get_if_whole(&object->tables[entry_table(entry)].strings, entry->name);
	return raw != NULL && !demangle_applies(raw) ? raw : NULL;
}

/*
 * This path is kept short, so that the processor can start on the caller's next lookup while this
 * one waits for memory.
 */
int object_name_at(struct object_file *object, uint64_t vaddr, char *name, size_t size,
		   GElf_Sym *elf)
{
	const struct addr_index *index = addr_index_of(object);
	uint32_t slot = index != NULL ? addr_index_find(index, vaddr) : NO_SLOT;
	if (UNLIKELY(slot == NO_SLOT || size == 0))
		return name_at_slowly(object, vaddr, name, size, elf);

	const struct sym_entry *entry = &index->sorted.entries[slot];
	const GElf_Sym found = entry_elf(entry);
	const char *warm = warm_name(object, entry, slot);
	if (UNLIKELY(warm == NULL || found.st_size == HUGE_SIZE))
		return name_at_slowly(object, vaddr, name, size, elf);

	*elf = found;
	text_copy(name, size, warm);
	return 0;
}

/*
 * A lookup has three cache misses in a row: the bucket, the entry and the name. Each loop below
 * starts one of them for all addresses, so that they overlap.
 */
int object_symbols_at(struct object_file *object, const uint64_t *vaddrs, size_t count,
		      struct symbol *symbols)
{
	if (should_scan(object, count > 1 ? 2 : 1)) /* a scan for several costs about double */
		return scan_for_addrs(object->tables, object->table_count, vaddrs, count, symbols);
	int error = object_index(object);
	if (error < 0)
		return error;

	const struct addr_index *index = addr_index_of(object);
	for (size_t i = 0; i < count; i++)
		__builtin_prefetch(&index->buckets[addr_index_bucket(index, vaddrs[i])]);
	for (size_t i = 0; i < count; i++)
		addr_index_prefetch_entries(index,
					    index->buckets[addr_index_bucket(index, vaddrs[i])]);

	_Atomic(const char *) *demangled = object->demangled;
	for (size_t i = 0; error == 0 && i < count; i++) {
		uint32_t slot = addr_index_find(index, vaddrs[i]);
		symbols[i].name = NULL;
		if (slot == NO_SLOT)
			continue;
		error = symbol_in(object, index, slot, &symbols[i]);
		__builtin_prefetch(demangled != NULL ? (const void *)(uintptr_t)&demangled[slot]
						     : symbols[i].name);
	}
	return error;
}

static int keep_best(void *arg, const struct symbol *symbol)
{
	struct symbol *best = arg;
	if (best->name == NULL || symbol_compare_definitions(symbol, best) < 0)
		*best = *symbol;
	return 0;
}

int object_symbol_named(struct object_file *object, const char *name, struct symbol *symbol)
{
	if (should_scan(object, 1)) {
		symbol->name = NULL;
		int error =
			scan_for_name(object->tables, object->table_count, name, keep_best, symbol);
		return error == 0 && symbol->name == NULL ? -ENOENT : error;
	}
	int error = index_names(object);
	if (error < 0)
		return error;

	uint32_t slot = name_index_find(object->by_name, name);
	return slot != NO_SLOT ? versioned_symbol_in(object, slot, symbol) : -ENOENT;
}

int object_each_named(struct object_file *object, const char *name, symbol_visitor *visit,
		      void *arg)
{
	if (should_scan(object, 1))
		return scan_for_name(object->tables, object->table_count, name, visit, arg);
	int result = index_names(object);
	if (result < 0)
		return result;

	uint32_t slot = name_index_find(object->by_name, name);
	for (size_t n = 0; result == 0 && slot != NO_SLOT; n++) {
		result = visit_slot(object, slot, visit, arg);
		slot = name_index_find_other(object->by_name, name, n);
	}
	return result;
}

/* Visits the aliases at the address of slot `*next`, preferred first, and moves `*next` on. */
static int visit_run(struct object_file *object, uint32_t *next, uint32_t limit,
		     symbol_visitor *visit, void *arg)
{
	const struct sym_entry *entries = addr_index_of(object)->sorted.entries;
	uint32_t start = *next;
	while (*next < limit && entries[*next].vaddr == entries[start].vaddr)
		++*next;

	int result = 0;
	for (uint32_t slot = *next; result == 0 && slot > start; slot--)
		result = visit_slot(object, slot - 1, visit, arg);
	return result;
}

int object_each_alias(struct object_file *object, uint64_t vaddr, symbol_visitor *visit, void *arg)
{
	int error = object_index(object);
	if (error < 0)
		return error;

	const struct addr_index *index = addr_index_of(object);
	uint32_t slot = addr_index_find(index, vaddr);
	if (slot == NO_SLOT || index->sorted.entries[slot].vaddr != vaddr)
		return 0;
	while (slot > 0 && index->sorted.entries[slot - 1].vaddr == vaddr)
		slot--;
	return visit_run(object, &slot, index->sorted.biased_count, visit, arg);
}

int object_each_by_addr(struct object_file *object, uint64_t bias, symbol_visitor *visit, void *arg)
{
	int result = object_index(object);
	if (result < 0)
		return result;

	const struct sorted_entries *sorted = &addr_index_of(object)->sorted;
	uint32_t biased = 0;
	uint32_t unbiased = sorted->biased_count;
	while (result == 0 && (biased < sorted->biased_count || unbiased < sorted->count)) {
		bool biased_first =
			unbiased == sorted->count ||
			(biased < sorted->biased_count &&
			 sorted->entries[biased].vaddr + bias <= sorted->entries[unbiased].vaddr);
		result = biased_first ? visit_run(object, &biased, sorted->biased_count, visit, arg)
				      : visit_run(object, &unbiased, sorted->count, visit, arg);
	}
	return result;
}

int object_each_stored(struct object_file *object, symbol_visitor *visit, void *arg)
{
	int result = 0;
	for (size_t i = 0; result == 0 && i < object->table_count; i++)
		result = scan_table(&object->tables[i], visit, arg);
	return result;
}
