/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/name_index.h"

#include "base/error.h"
#include "base/text.h"

/* How many names ahead of the insertion are prefetched. */
#define PREFETCH_DISTANCE 16U

/* One entry in this many is sampled to find the table with the most entries. */
#define SAMPLE_STRIDE 61

struct other_definition {
	uint32_t cell;
	uint32_t slot;
};

struct cell {
	uint32_t key;  /* 0 if empty; else slot + 1 in `slot_mask`, and hash bits above it */
	uint32_t name; /* a copy of the entry's, so that the string can be prefetched */
};

struct name_index {
	struct table *tables;
	const struct sym_entry *entries;
	struct cell *cells;
	const char *strings[MAX_TABLES];
	const char *largest_strings; /* the strings of the table with the most entries */
	uint32_t cell_count;
	uint32_t slot_mask;
	struct pages pages;
	VECTOR(struct other_definition) others; /* by cell */
};

static const char *name_in(const struct name_index *index, uint32_t slot)
{
	const struct sym_entry *entry = &index->entries[slot];
	return entry_is_vacant(entry) ? "" : index->strings[entry_table(entry)] + entry->name;
}

static uint64_t hash_name(const char *name)
{
	return text_hash(name, strlen(name));
}

static struct cell *first_cell(const struct name_index *index, uint64_t hash)
{
	return &index->cells[(hash >> 32) * index->cell_count >> 32];
}

static uint32_t tag(const struct name_index *index, uint64_t hash)
{
	return (uint32_t)hash & ~index->slot_mask;
}

/* An empty cell gives NO_SLOT. */
static uint32_t slot_in(const struct name_index *index, const struct cell *cell)
{
	return (cell->key & index->slot_mask) - 1;
}

static bool cell_has_name(const struct name_index *index, const struct cell *cell, const char *name)
{
	uintptr_t guess = (uintptr_t)index->largest_strings + cell->name;
	__builtin_prefetch((const void *)guess);
	__builtin_prefetch((const void *)(guess + CACHE_LINE - 1));
	return strcmp(name_in(index, slot_in(index, cell)), name) == 0;
}

/* Returns the name's cell, or the empty one where it belongs. */
static struct cell *find_cell(const struct name_index *index, const char *name, uint64_t hash)
{
	struct cell *cell = first_cell(index, hash);
	while (cell->key != 0 &&
	       (tag(index, cell->key) != tag(index, hash) || !cell_has_name(index, cell, name))) {
		if (++cell == index->cells + index->cell_count)
			cell = index->cells;
	}
	return cell;
}

static int insert(struct name_index *index, uint32_t slot, uint64_t hash)
{
	struct cell *cell = find_cell(index, name_in(index, slot), hash);
	struct cell filled = { tag(index, hash) | (slot + 1), index->entries[slot].name };
	if (cell->key == 0) {
		*cell = filled;
		return 0;
	}
	uint32_t other = slot_in(index, cell);
	struct symbol added;
	struct symbol present;
	int error = entry_versioned_symbol(index->tables, &index->entries[slot], &added);
	if (error == 0)
		error = entry_versioned_symbol(index->tables, &index->entries[other], &present);
	if (error < 0)
		return error;

	bool replaces = symbol_compare_definitions(&added, &present) < 0;
	if (replaces)
		*cell = filled;
	return VECTOR_PUSH(&index->others,
			   (struct other_definition){ (uint32_t)(cell - index->cells),
						      replaces ? other : slot });
}

static int compare_others(const void *left, const void *right)
{
	const struct other_definition *a = left;
	const struct other_definition *b = right;
	return a->cell != b->cell ? COMPARE(a->cell, b->cell) : COMPARE(a->slot, b->slot);
}

static int insert_all(struct name_index *index, uint32_t count)
{
	for (uint32_t first = 0; first < count; first += PREFETCH_DISTANCE) {
		uint32_t group = MIN(PREFETCH_DISTANCE, count - first);
		uint64_t hashes[PREFETCH_DISTANCE];
		for (uint32_t i = 0; i < group; i++) {
			const char *ahead =
				name_in(index, MIN(first + i + PREFETCH_DISTANCE, count - 1));
			__builtin_prefetch(ahead);
			__builtin_prefetch((const void *)((uintptr_t)ahead + CACHE_LINE - 1));
			hashes[i] = hash_name(name_in(index, first + i));
			__builtin_prefetch(first_cell(index, hashes[i]));
		}
		for (uint32_t i = 0; i < group; i++) {
			if (!entry_has_symbol_name(&index->entries[first + i]) ||
			    *name_in(index, first + i) == '\0')
				continue;
			int error = insert(index, first + i, hashes[i]);
			if (error < 0)
				return error;
		}
	}
	VECTOR_SORT(&index->others, compare_others);
	return 0;
}

static void note_strings(struct name_index *index, size_t table_count, uint32_t count)
{
	uint32_t shares[MAX_TABLES] = { 0 };
	for (uint32_t slot = 0; slot < count; slot += SAMPLE_STRIDE)
		shares[entry_table(&index->entries[slot])]++;
	for (size_t i = 0, best = 0; i < table_count; i++) {
		index->strings[i] = strtab_get_if_whole(&index->tables[i].strings, 0);
		best = shares[i] > shares[best] ? i : best;
		index->largest_strings = index->strings[best];
	}
}

int name_index_create(struct table *tables, size_t table_count, const struct sorted_entries *sorted,
		      struct name_index **result)
{
	struct name_index *index = malloc(sizeof(*index));
	if (index == NULL)
		return fail_memory();

	*index = (struct name_index){ .tables = tables,
				      .entries = sorted->entries,
				      .cell_count = sorted->count + sorted->count / 3 + 1,
				      .slot_mask = UINT32_MAX >> __builtin_clz(sorted->count | 1) };
	note_strings(index, table_count, sorted->count);
	int error = pages_init(&index->pages, index->cell_count * sizeof(struct cell), PAGES_DENSE);
	index->cells = index->pages.bytes;
	if (error == 0)
		error = insert_all(index, sorted->count);
	if (error < 0)
		name_index_destroy(index);
	else
		*result = index;
	return error;
}

void name_index_destroy(struct name_index *index)
{
	if (index == NULL)
		return;
	pages_deinit(&index->pages);
	free(index->others.items);
	free(index);
}

size_t name_index_memory(const struct name_index *index)
{
	if (index == NULL)
		return 0;
	return index->pages.size + index->others.capacity * sizeof(struct other_definition);
}

uint32_t name_index_find(const struct name_index *index, const char *name)
{
	return slot_in(index, find_cell(index, name, hash_name(name)));
}

uint32_t name_index_find_other(const struct name_index *index, const char *name, size_t n)
{
	uint32_t cell = (uint32_t)(find_cell(index, name, hash_name(name)) - index->cells);
	const struct other_definition *others = index->others.items;
	size_t at = n + VECTOR_BOUNDARY(&index->others, item, item->cell < cell);
	return at < index->others.count && others[at].cell == cell ? others[at].slot : NO_SLOT;
}
