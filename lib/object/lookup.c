/* SPDX-License-Identifier: BSD-2-Clause */
/* An object's lookups: through an index where there is one, and by a scan while that is cheaper. */
#include "base/error.h"
#include "base/text.h"
#include "object/internal.h"
#include "symbols/demangle.h"
#include "symbols/scan.h"

/* Building an index costs about as much as this many scans. */
#define MAX_SCANS 8

/* Or as a lookup in the coarse index for each this many rows. */
#define ROWS_PER_COARSE_LOOKUP 256

/* More would read so many names of .symtab that its strings were copied whole, and kept. */
#define MAX_COARSE_LOOKUPS 1024

/* With fewer rows than this, a scan costs little more than such a lookup. */
#define MIN_COARSE_ROWS 16384

/* A coarse index takes up to five bytes a row. */
#define MEBIBYTE_OF_COARSE_ROWS (MIB / 5)

static struct addr_index *addr_index_of(struct object_file *object)
{
	return atomic_load_explicit(&object->by_addr, memory_order_acquire);
}

static bool should_scan(struct object_file *object, size_t lookups)
{
	return addr_index_of(object) == NULL &&
	       atomic_fetch_add(&object->scans, (unsigned)lookups) + lookups <= MAX_SCANS;
}

/* The caller holds the lock. */
static int publish_index(struct object_file *object, enum rank_time when)
{
	coarse_index_destroy(TAKE(object->coarse));
	struct addr_index *index;
	int error = addr_index_create(object->tables, object->table_count, when, &index);
	if (error < 0)
		return error;

	index->replaced = object->by_addr;
	object->by_addr = index;
	return 0;
}

int object_index(struct object_file *object)
{
	if (addr_index_of(object) != NULL)
		return 0;

	LOCK_OR_FAIL(&object->lock);
	return object->by_addr == NULL ? publish_index(object, RANK_LATER) : 0;
}

/* Ranks the aliases that end with `slot`, or all for NO_SLOT. That may replace the index. */
static int rank(struct object_file *object, struct addr_index *index, uint32_t slot)
{
	LOCK_OR_FAIL(&object->lock);
	if (index != object->by_addr)
		return 0;

	int result = slot != NO_SLOT ? ranking_rank_one(&index->ranking, slot)
				     : ranking_rank_all(&index->ranking);
	return result == RANKING_NO_ROOM ? publish_index(object, RANK_NOW) : result;
}

/* After this the index by address no longer changes. */
static int index_and_rank(struct object_file *object)
{
	int error = object_index(object);
	if (error < 0)
		return error;

	struct addr_index *index = addr_index_of(object);
	return ranking_is_done(&index->ranking) ? 0 : rank(object, index, NO_SLOT);
}

static int index_names(struct object_file *object)
{
	if (LIKELY(atomic_load_explicit(&object->by_name, memory_order_acquire) != NULL))
		return 0;

	/* The strings come first, or ranking would make a temporary copy of large ones. */
	int error = tables_copy_strings(object->tables, object->table_count);
	if (error == 0)
		error = index_and_rank(object);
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

/* A slot, and the index that it is of. */
struct found_slot {
	struct addr_index *index;
	uint32_t slot;
};

/* The object has an index. -ENOENT if no symbol covers `vaddr`. */
static ALWAYS_INLINE int find_slot(struct object_file *object, uint64_t vaddr,
				   struct found_slot *found)
{
	for (;;) {
		found->index = addr_index_of(object);
		if (LIKELY(addr_index_find(found->index, vaddr, &found->slot)))
			return found->slot != NO_SLOT ? 0 : -ENOENT;

		int error = rank(object, found->index, found->slot);
		if (error < 0)
			return error;
	}
}

static ALWAYS_INLINE int indexed_symbol_at(struct object_file *object, uint64_t vaddr,
					   struct symbol *symbol)
{
	struct found_slot found;
	int error = find_slot(object, vaddr, &found);
	if (error < 0)
		return error;

	error = entry_symbol(object->tables, &found.index->sorted.entries[found.slot], symbol);
	symbol->slot = found.slot;
	return error;
}

static int versioned_symbol_in(struct object_file *object, const struct addr_index *index,
			       uint32_t slot, struct symbol *symbol)
{
	int error = entry_versioned_symbol(object->tables, &index->sorted.entries[slot], symbol);
	symbol->slot = slot;
	return error;
}

static int visit_slot(struct object_file *object, const struct addr_index *index, uint32_t slot,
		      symbol_visitor *visit, void *arg)
{
	struct symbol symbol;
	int error = versioned_symbol_in(object, index, slot, &symbol);
	return error < 0 ? error : visit(arg, &symbol);
}

/*
 * Answers all addresses from the coarse index, or gives -ENOENT. A first question may be the
 * only one. So a scan, which keeps no memory, takes that if it is a batch or the index is large.
 */
static int find_coarsely(struct object_file *object, const uint64_t *vaddrs, size_t count,
			 struct symbol *symbols)
{
	size_t rows = tables_row_count(object->tables, object->table_count);
	if (rows < MIN_COARSE_ROWS)
		return -ENOENT;

	LOCK_OR_FAIL(&object->lock);
	bool scans = object->coarse_lookups == 0 && (count > 1 || rows > MEBIBYTE_OF_COARSE_ROWS);
	object->coarse_lookups += count;
	if (scans || object->by_addr != NULL)
		return -ENOENT;
	if (object->coarse_lookups > MIN(rows / ROWS_PER_COARSE_LOOKUP, MAX_COARSE_LOOKUPS)) {
		object->scans = MAX_SCANS;
		return -ENOENT;
	}
	int error =
		object->coarse == NULL
			? coarse_index_create(object->tables, object->table_count, &object->coarse)
			: 0;
	for (size_t i = 0; error == 0 && i < count; i++)
		error = coarse_index_find(object->coarse, vaddrs[i], &symbols[i]);
	return error;
}

int object_symbol_at(struct object_file *object, uint64_t vaddr, struct symbol *symbol)
{
	if (UNLIKELY(addr_index_of(object) == NULL)) {
		int error = find_coarsely(object, &vaddr, 1, symbol);
		if (error != -ENOENT)
			return error;
		if (should_scan(object, 1))
			return scan_for_addr(object->tables, object->table_count, vaddr, symbol);
		error = object_index(object);
		if (error < 0)
			return error;
	}
	return indexed_symbol_at(object, vaddr, symbol);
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
static inline const char *warm_name(struct object_file *object, const struct addr_index *index,
				    uint32_t slot)
{
	const char *cached = object_cached_name(index, slot);
	if (cached != NULL)
		return cached;

	const struct sym_entry *entry = &index->sorted.entries[slot];
	const struct strtab *strings = &object->tables[entry_table(entry)].strings;
	const char *raw = strtab_get_if_whole(strings, entry->name)
				  ?: strtab_get_if_single(strings, entry->name);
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
	uint32_t slot;
	if (UNLIKELY(index == NULL || !addr_index_find(index, vaddr, &slot) || slot == NO_SLOT ||
		     size == 0))
		return name_at_slowly(object, vaddr, name, size, elf);

	const GElf_Sym found = entry_elf(&index->sorted.entries[slot]);
	const char *warm = warm_name(object, index, slot);
	if (UNLIKELY(warm == NULL || found.st_size == HUGE_SIZE))
		return name_at_slowly(object, vaddr, name, size, elf);

	*elf = found;
	text_copy(name, size, warm);
	return 0;
}

/*
 * A lookup has two cache misses in a row: the entry with its bucket, and the name. Each loop below
 * starts one of them for all addresses, so that they overlap.
 */
int object_symbols_at(struct object_file *object, const uint64_t *vaddrs, size_t count,
		      struct symbol *symbols)
{
	int error = addr_index_of(object) == NULL ? find_coarsely(object, vaddrs, count, symbols)
						  : -ENOENT;
	if (error != -ENOENT)
		return error;
	if (should_scan(object, count > 1 ? 2 : 1)) /* a scan for several costs about double */
		return scan_for_addrs(object->tables, object->table_count, vaddrs, count, symbols);
	error = object_index(object);
	if (error < 0)
		return error;

	const struct addr_index *index = addr_index_of(object);
	for (size_t i = 0; i < count; i++)
		addr_index_prefetch(index, vaddrs[i]);

	for (struct symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		symbol->name = NULL;
		error = indexed_symbol_at(object, *vaddrs++, symbol);
		if (error == -ENOENT)
			continue;
		if (error < 0)
			return error;

		if (index->demangled == NULL)
			__builtin_prefetch(symbol->name);
	}
	return 0;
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
	return slot != NO_SLOT ? versioned_symbol_in(object, addr_index_of(object), slot, symbol)
			       : -ENOENT;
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
		result = visit_slot(object, addr_index_of(object), slot, visit, arg);
		slot = name_index_find_other(object->by_name, name, n);
	}
	return result;
}

/* Visits the aliases at the address of slot `*next`, preferred first, and moves `*next` on. */
static int visit_run(struct object_file *object, const struct addr_index *index, uint32_t *next,
		     uint32_t limit, symbol_visitor *visit, void *arg)
{
	uint32_t start = *next;
	*next = sorted_run_end(&index->sorted, start, limit);

	int result = 0;
	for (uint32_t slot = *next; result == 0 && slot-- > start;) {
		if (!entry_is_vacant(&index->sorted.entries[slot]))
			result = visit_slot(object, index, slot, visit, arg);
	}
	return result;
}

int object_each_alias(struct object_file *object, uint64_t vaddr, symbol_visitor *visit, void *arg)
{
	struct found_slot found;
	int error = object_index(object);
	if (error == 0)
		error = find_slot(object, vaddr, &found);
	if (error != 0)
		return error == -ENOENT ? 0 : error;

	const struct sorted_entries *sorted = &found.index->sorted;
	if (sorted->entries[found.slot].vaddr != vaddr)
		return 0;
	uint32_t first = sorted_run_start(sorted, found.slot);
	return visit_run(object, found.index, &first, sorted->biased_count, visit, arg);
}

int object_each_by_addr(struct object_file *object, uint64_t bias, symbol_visitor *visit, void *arg)
{
	int result = index_and_rank(object);
	if (result < 0)
		return result;

	const struct addr_index *index = addr_index_of(object);
	const struct sorted_entries *sorted = &index->sorted;
	uint32_t biased = 0;
	uint32_t unbiased = sorted->biased_count;
	while (result == 0 && (biased < sorted->biased_count || unbiased < sorted->count)) {
		bool biased_first =
			unbiased == sorted->count ||
			(biased < sorted->biased_count &&
			 sorted->entries[biased].vaddr + bias <= sorted->entries[unbiased].vaddr);
		result = biased_first
				 ? visit_run(object, index, &biased, sorted->biased_count, visit,
					     arg)
				 : visit_run(object, index, &unbiased, sorted->count, visit, arg);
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
