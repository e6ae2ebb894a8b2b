/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/scan.h"

#include <string.h>

#include "base/error.h"
#include "symbols/aliases.h"

#define STRINGS_CHUNK (64 * KIB)

/* Entries that may be the answer. */
struct matches {
	VECTOR(struct sym_entry) entries;
	VECTOR(uint32_t) name_offsets; /* ascending; where one table's strings have the name */
};

static void matches_deinit(struct matches *matches)
{
	free(matches->entries.items);
	free(matches->name_offsets.items);
}

static int compare_entries(const void *left, const void *right)
{
	const struct sym_entry *a = left;
	const struct sym_entry *b = right;
	return COMPARE(a->vaddr, b->vaddr);
}

static int sort_matches(struct table *tables, struct matches *matches)
{
	CLEANUP(alias_sorter_deinit) struct alias_sorter sorter = { .tables = tables };
	VECTOR_SORT(&matches->entries, compare_entries);
	return sort_aliases(&sorter, matches->entries.items, matches->entries.items,
			    &matches->entries.count);
}

/* Keeps the covering symbols that start last. */
static int keep_if_innermost(struct matches *matches, struct sym_entry entry)
{
	if (matches->entries.count > 0) {
		uint64_t innermost = matches->entries.items[0].vaddr;
		if (entry.vaddr < innermost)
			return 0;
		if (entry.vaddr > innermost)
			matches->entries.count = 0;
	}
	return VECTOR_PUSH(&matches->entries, entry);
}

/* A batch of addresses in ascending order, each with the entries that may be its answer. */
struct queries {
	struct query {
		uint64_t vaddr;
		struct symbol *answer;
		struct matches matches;
	} items[OBJECT_BATCH];
	size_t count;
};

static void queries_deinit(struct queries *queries)
{
	for (size_t i = 0; i < queries->count; i++)
		matches_deinit(&queries->items[i].matches);
}

static int compare_queries(const void *a, const void *b)
{
	return COMPARE(((const struct query *)a)->vaddr, ((const struct query *)b)->vaddr);
}

/* Gives row `i` to each question whose address it covers. */
static int match_row(struct rows *rows, uint32_t i, struct queries *queries)
{
	const Elf64_Sym *sym = &rows->syms[i];
	struct query *query = queries->items;
	const struct query *end = query + queries->count;

	/*
	 * Binary search for the first address at or above the symbol. It is written without a
	 * branch, since unsorted symbols would make one unpredictable.
	 */
	for (size_t left = queries->count; left > 1; left -= left / 2)
		query += query[left / 2 - 1].vaddr < sym->st_value ? left / 2 : 0;

	uint64_t size = covered_size(sym->st_size, sym->st_info);
	for (; query < end && query->vaddr - sym->st_value < size; query++) {
		if (query->vaddr >= sym->st_value && rows_is_definition(rows, sym) &&
		    !rows_is_unbiased(rows, sym) &&
		    keep_if_innermost(&query->matches, rows_entry(rows, i)) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int match_addrs(const struct table *table, struct queries *queries)
{
	uint64_t last = queries->items[queries->count - 1].vaddr;
	uint64_t span = last - queries->items[0].vaddr;

	AUTO_ROWS struct rows rows;
	int status = rows_init(&rows, table);
	while (status >= 0 && (status = rows_next(&rows)) > 0) {
		const Elf64_Sym *syms = rows.syms;
		for (uint32_t i = 0, count = rows.count; i < count; i++) {
			uint64_t offset = last - syms[i].st_value;
			if (LIKELY(offset > span && offset - span > syms[i].st_size))
				continue;
			if (match_row(&rows, i, queries) < 0)
				return -ENOMEM;
		}
	}
	return status;
}

static int answer(struct table *tables, struct query *query)
{
	struct matches *matches = &query->matches;
	query->answer->name = NULL;
	if (matches->entries.count == 0)
		return 0;
	return preferred_alias(tables, matches->entries.items, matches->entries.count,
			       query->answer);
}

int scan_for_addrs(struct table *tables, size_t table_count, const uint64_t *vaddrs, size_t count,
		   struct symbol *symbols)
{
	CLEANUP(queries_deinit) struct queries queries = { .count = count };
	for (size_t i = 0; i < count; i++)
		queries.items[i] = (struct query){ .vaddr = vaddrs[i], .answer = &symbols[i] };
	qsort(queries.items, count, sizeof(queries.items[0]), compare_queries);

	int error = 0;
	for (size_t i = 0; error == 0 && count > 0 && i < table_count; i++)
		error = match_addrs(&tables[i], &queries);
	for (size_t i = 0; error == 0 && i < count; i++)
		error = answer(tables, &queries.items[i]);
	return error;
}

int scan_for_addr(struct table *tables, size_t table_count, uint64_t vaddr, struct symbol *symbol)
{
	int error = scan_for_addrs(tables, table_count, &vaddr, 1, symbol);
	return error == 0 && symbol->name == NULL ? -ENOENT : error;
}

/* Whether the string at `text`, less any version, has just `length` bytes. */
static bool is_whole_name(const struct strtab *strings, const char *text, size_t length)
{
	if (!strings->has_suffixes)
		return text[length] == '\0';
	if (text[length] != '\0' && strtab_suffix_length(text + length) == 0)
		return false;
	for (size_t i = 0; i < length; i++) {
		if (text[i] == '@' && strtab_suffix_length(text + i) > 0)
			return false;
	}
	return true;
}

/*
 * Finds each offset where the string table has `name`. Linkers store a name as the tail of a longer
 * one where they can, so a match may start anywhere.
 */
static int find_name_offsets(const struct strtab *strings, const char *name,
			     struct matches *matches)
{
	size_t length = strlen(name);
	AUTO_FREE char *chunk = malloc(STRINGS_CHUNK + length + MAX_SUFFIX + 1);
	if (chunk == NULL)
		return fail_memory();

	CLEANUP(pinned_reader_deinit) struct pinned_reader reader;
	pinned_reader_init(&reader, strings->pinned, strings->size);
	matches->name_offsets.count = 0;
	for (size_t start = 0; start < strings->size; start += STRINGS_CHUNK) {
		size_t size = MIN(STRINGS_CHUNK + length + MAX_SUFFIX, strings->size - start);
		int error = pinned_reader_read(&reader, strings->offset + start, chunk, size);
		if (error < 0)
			return error;

		chunk[size] = '\0';
		for (const char *at = chunk;
		     (at = memmem(at, (size_t)(chunk + size - at), name, length)) != NULL &&
		     at < chunk + STRINGS_CHUNK;
		     at++) {
			if (is_whole_name(strings, at, length) &&
			    VECTOR_PUSH(&matches->name_offsets,
					(uint32_t)(start + (size_t)(at - chunk))) < 0)
				return -ENOMEM;
		}
	}
	return 0;
}

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static int match_name(const struct table *table, const char *name, struct matches *matches)
{
	int status = find_name_offsets(&table->strings, name, matches);
	if (status < 0 || matches->name_offsets.count == 0)
		return status;

	AUTO_ROWS struct rows rows;
	status = rows_init(&rows, table);
	while (status >= 0 && (status = rows_next(&rows)) > 0) {
		for (uint32_t i = 0; i < rows.count; i++) {
			if (!VECTOR_SEARCH(&matches->name_offsets, &rows.syms[i].st_name,
					   compare_offsets) ||
			    !rows_is_definition(&rows, &rows.syms[i]))
				continue;

			struct sym_entry entry = rows_entry(&rows, i);
			if (entry_has_symbol_name(&entry) &&
			    VECTOR_PUSH(&matches->entries, entry) < 0)
				return -ENOMEM;
		}
	}
	return status;
}

int scan_for_name(struct table *tables, size_t table_count, const char *name, symbol_visitor *visit,
		  void *arg)
{
	CLEANUP(matches_deinit) struct matches matches = { 0 };
	int result = 0;
	for (size_t i = 0; result == 0 && name[0] != '\0' && i < table_count; i++)
		result = match_name(&tables[i], name, &matches);
	if (result == 0)
		result = sort_matches(tables, &matches);

	for (size_t i = 0; result == 0 && i < matches.entries.count; i++) {
		struct symbol symbol;
		result = entry_versioned_symbol(tables, &matches.entries.items[i], &symbol);
		if (result == 0)
			result = visit(arg, &symbol);
	}
	return result;
}

static int peek_symbol(struct table *table, struct strtab_window *window, const struct rows *rows,
		       uint32_t i, struct symbol *symbol)
{
	struct sym_entry entry = rows_entry(rows, i);
	entry_unpack(table, &entry, symbol);
	symbol->elf.st_size = rows->syms[i].st_size;
	symbol->versym = MAX(rows->versyms[i], VER_NDX_GLOBAL);

	struct suffix suffix = { 0 };
	int error = strtab_peek(&table->strings, window, entry.name, &symbol->name, &suffix);
	symbol->suffix = suffix.version;
	symbol->obsolete |= suffix.obsolete;
	return error;
}

int scan_table(struct table *table, symbol_visitor *visit, void *arg)
{
	CLEANUP(strtab_window_deinit) struct strtab_window window = { 0 };
	AUTO_ROWS struct rows rows;
	int status = rows_init(&rows, table);
	while (status >= 0 && (status = rows_next(&rows)) > 0) {
		for (uint32_t i = 0; i < rows.count; i++) {
			if (!rows_is_definition(&rows, &rows.syms[i]))
				continue;

			struct symbol symbol;
			int result = peek_symbol(table, &window, &rows, i, &symbol);
			if (result == 0)
				result = visit(arg, &symbol);
			if (result != 0)
				return result;
		}
	}
	return status;
}
