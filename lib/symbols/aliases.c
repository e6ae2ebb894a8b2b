/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/aliases.h"

#include <string.h>

struct alias {
	struct symbol symbol;
	struct sym_entry entry;
};

void settler_deinit(struct settler *settler)
{
	free(settler->aliases.items);
}

/* Zero for what may be one symbol in two tables. */
static int compare_identity(const struct alias *a, const struct alias *b)
{
	if (a->symbol.elf.st_size != b->symbol.elf.st_size)
		return COMPARE(a->symbol.elf.st_size, b->symbol.elf.st_size);

	int types = COMPARE(ELF64_ST_TYPE(a->entry.info), ELF64_ST_TYPE(b->entry.info));
	return types != 0 ? types : strcmp(a->symbol.name, b->symbol.name);
}

static int compare_copies(const void *left, const void *right)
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

/* One table may have a name several times, for its versions. Those of the first table stay. */
static void merge_copies(struct settler *settler)
{
	VECTOR_SORT(&settler->aliases, compare_copies);

	struct alias *aliases = settler->aliases.items;
	size_t kept = 0;
	size_t first = 0; /* of the kept ones that are alike */
	VECTOR_FOR(alias, &settler->aliases) {
		if (kept == 0 || compare_identity(&aliases[kept - 1], alias) != 0) {
			first = kept;
		} else if (alias->symbol.table != aliases[kept - 1].symbol.table) {
			for (; first < kept; first++)
				aliases[first].entry.origin |= ENTRY_DUPLICATED;
			continue;
		}
		aliases[kept++] = *alias;
	}
	settler->aliases.count = kept;
}

static int settle_run(struct settler *settler, const struct sym_entry *run, size_t count)
{
	settler->aliases.count = 0;
	int error = VECTOR_RESERVE(&settler->aliases, count);
	bool one_table = true;
	for (size_t i = 0; error == 0 && i < count; i++) {
		struct alias *alias = &settler->aliases.items[settler->aliases.count++];
		alias->entry = run[i];
		error = entry_versioned_symbol(settler->tables, &run[i], &alias->symbol);
		one_table &= entry_table(&run[i]) == entry_table(run);
	}
	if (error < 0)
		return error;

	if (!one_table)
		merge_copies(settler);
	VECTOR_SORT(&settler->aliases, compare_preferred_last);
	return 0;
}

int settle(struct settler *settler, struct sym_entry *to, const struct sym_entry *from,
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
		int error = settle_run(settler, &from[start], end - start);
		if (error < 0)
			return error;
		VECTOR_FOR(alias, &settler->aliases)
			to[kept++] = alias->entry;
	}
	*count = kept;
	return 0;
}
