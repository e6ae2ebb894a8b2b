/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/aliases.h"

#include <string.h>

/* How many entries ahead of the comparison their names are prefetched. */
#define PREFETCH_DISTANCE 16

struct alias {
	struct symbol symbol;
	struct sym_entry entry;
};

void alias_sorter_deinit(struct alias_sorter *sorter)
{
	free(sorter->aliases.items);
}

/* Zero if the two have the same size, type and name. */
static int compare_identity(const struct alias *a, const struct alias *b)
{
	if (a->symbol.elf.st_size != b->symbol.elf.st_size)
		return COMPARE(a->symbol.elf.st_size, b->symbol.elf.st_size);

	int types = COMPARE(ELF64_ST_TYPE(a->entry.info), ELF64_ST_TYPE(b->entry.info));
	return types != 0 ? types : strcmp(a->symbol.name, b->symbol.name);
}

static int compare_identity_then_table(const void *left, const void *right)
{
	const struct alias *a = left;
	const struct alias *b = right;
	int order = compare_identity(a, b);
	return order != 0 ? order : COMPARE(a->symbol.table, b->symbol.table);
}

static int compare_preferred_last(const void *left, const void *right)
{
	const struct alias *a = left;
	const struct alias *b = right;
	return symbol_compare_aliases(&b->symbol, &a->symbol);
}

/*
 * A name may occur several times in one table, once for each version. All occurrences in the first
 * table that has the name are kept, and those in later tables are dropped.
 */
static void drop_duplicates(struct alias_sorter *sorter)
{
	VECTOR_SORT(&sorter->aliases, compare_identity_then_table);

	struct alias *aliases = sorter->aliases.items;
	size_t kept = 0;
	size_t first = 0; /* the first kept alias with the identity of the current one */
	VECTOR_FOR(alias, &sorter->aliases) {
		if (kept == 0 || compare_identity(&aliases[kept - 1], alias) != 0) {
			first = kept;
		} else if (alias->symbol.table != aliases[kept - 1].symbol.table) {
			for (; first < kept; first++)
				aliases[first].entry.packed |= ENTRY_DUPLICATED;
			continue;
		}
		aliases[kept++] = *alias;
	}
	sorter->aliases.count = kept;
}

static int sort_one_address(struct alias_sorter *sorter, const struct sym_entry *run, size_t count)
{
	sorter->aliases.count = 0;
	int error = VECTOR_RESERVE(&sorter->aliases, count);
	bool one_table = true;
	for (size_t i = 0; error == 0 && i < count; i++) {
		struct alias *alias = &sorter->aliases.items[sorter->aliases.count++];
		alias->entry = run[i];
		error = entry_versioned_symbol(sorter->tables, &run[i], &alias->symbol);
		one_table &= entry_table(&run[i]) == entry_table(run);
	}
	if (error < 0)
		return error;

	if (!one_table)
		drop_duplicates(sorter);
	VECTOR_SORT(&sorter->aliases, compare_preferred_last);
	return 0;
}

static const char *name_if_copied(const struct table *tables, const struct sym_entry *entry)
{
	return strtab_get_if_whole(&tables[entry_table(entry)].strings, entry->name);
}

PREFETCHER void prefetch_name(const struct table *tables, const struct sym_entry *entry)
{
	uintptr_t name = (uintptr_t)name_if_copied(tables, entry);
	__builtin_prefetch((const void *)name);
	__builtin_prefetch((const void *)(name + CACHE_LINE - 1));
}

/*
 * A shortcut for the usual case in an unstripped library, where an address has one symbol in
 * .dynsym and its duplicate in .symtab. False leaves the question to sort_one_address().
 */
static bool is_duplicate_pair(const struct table *tables, const struct sym_entry pair[2])
{
	if (entry_table(&pair[0]) >= entry_table(&pair[1]) || pair[0].info != pair[1].info ||
	    pair[0].size != pair[1].size || pair[0].size == HUGE_SIZE)
		return false;

	const char *first = name_if_copied(tables, &pair[0]);
	const char *second = name_if_copied(tables, &pair[1]);
	return first != NULL && second != NULL && strcmp(first, second) == 0;
}

int sort_aliases(struct alias_sorter *sorter, struct sym_entry *to, const struct sym_entry *from,
		 size_t *count)
{
	size_t kept = 0;
	for (size_t start = 0, end; start < *count; start = end) {
		for (end = start + 1; end < *count && from[end].vaddr == from[start].vaddr;)
			end++;
		if (LIKELY(end == start + 1)) {
			to[kept++] = from[start];
			continue;
		}
		for (size_t i = start + PREFETCH_DISTANCE; i < MIN(end + PREFETCH_DISTANCE, *count);
		     i++)
			prefetch_name(sorter->tables, &from[i]);
		if (end == start + 2 && is_duplicate_pair(sorter->tables, &from[start])) {
			to[kept] = from[start];
			to[kept++].packed |= ENTRY_DUPLICATED;
			continue;
		}
		int error = sort_one_address(sorter, &from[start], end - start);
		if (error < 0)
			return error;
		VECTOR_FOR(alias, &sorter->aliases)
			to[kept++] = alias->entry;
	}
	*count = kept;
	return 0;
}

int preferred_alias(struct table *tables, struct sym_entry *entries, size_t count,
		    struct symbol *symbol)
{
	CLEANUP(alias_sorter_deinit) struct alias_sorter sorter = { .tables = tables };
	int error = sort_aliases(&sorter, entries, entries, &count);
	return error < 0 ? error : entry_symbol(tables, &entries[count - 1], symbol);
}
