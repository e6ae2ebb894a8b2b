/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A radix sort from the high bits down. The address range is cut into partitions. One pass over the
 * files counts the rows in each partition, and a second puts each row in its partition of the final
 * array. Then each partition, which fits in the processor's cache, is sorted there. Reading the
 * files twice is cheaper than faulting in a second array.
 */
#include "symbols/sort.h"

#include <string.h>

#include "base/error.h"
#include "symbols/aliases.h"

#define MAX_PARTITIONS	  2048U
#define ROWS_IN_PARTITION 128U
#define MAX_DIGIT_BITS	  10U
#define FEW_ENTRIES	  12U
#define LARGE_STRINGS	  (8 * MIB)

struct partition {
	uint32_t count; /* of definitions, as the first pass found */
	uint32_t next;	/* where the second pass puts the next entry */
	uint32_t end;
};

struct plan {
	struct table *tables;
	size_t table_count;

	uint64_t base;
	unsigned shift;
	uint32_t last_biased; /* the partition after this one holds the unbiased symbols */
	struct partition *partitions;
};

static unsigned bit_width(uint64_t value)
{
	return value != 0 ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline void insertion_sort(struct sym_entry *to, const struct sym_entry *from, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct sym_entry entry = from[i];
		size_t at = i;
		for (; at > 0 && to[at - 1].vaddr > entry.vaddr; at--)
			to[at] = to[at - 1];
		to[at] = entry;
	}
}

/* `scratch` has room for `count`. Each level uses up at least four bits of the address. */
static void sort_entries(struct sym_entry *entries, size_t count, struct sym_entry *scratch)
{
	if (count <= FEW_ENTRIES) {
		insertion_sort(entries, entries, count);
		return;
	}
	uint64_t low = UINT64_MAX;
	uint64_t high = 0;
	for (size_t i = 0; i < count; i++) {
		low = MIN(low, entries[i].vaddr);
		high = MAX(high, entries[i].vaddr);
	}
	if (low == high)
		return;

	unsigned width = bit_width(high - low);
	unsigned shift = width - MIN(width, MIN(bit_width(count) + 1, MAX_DIGIT_BITS));
	size_t digits = ((high - low) >> shift) + 1;
	uint32_t next[(1U << MAX_DIGIT_BITS) + 1];
	memset(next, 0, (digits + 1) * sizeof(*next));
	for (size_t i = 0; i < count; i++)
		next[((entries[i].vaddr - low) >> shift) + 1]++;

	uint32_t most = 0;
	for (size_t digit = 1; digit <= digits; digit++) {
		most = MAX(most, next[digit]);
		next[digit] += next[digit - 1];
	}
	for (size_t i = 0; i < count; i++)
		scratch[next[(entries[i].vaddr - low) >> shift]++] = entries[i];

	for (size_t digit = 0, start = 0; most > FEW_ENTRIES && digit < digits;
	     start = next[digit++]) {
		if (next[digit] - start > FEW_ENTRIES)
			sort_entries(scratch + start, next[digit] - start, entries + start);
	}
	insertion_sort(entries, scratch, count);
}

/*
 * Spreads the partitions over the code and data segments, where most symbols lie. A symbol outside
 * that range goes to the first or last partition.
 */
static void choose_partitions(struct plan *plan)
{
	uint64_t low = UINT64_MAX;
	uint64_t high = 0;
	uint64_t rows = 0;
	for (const struct table *table = plan->tables; table < plan->tables + plan->table_count;
	     table++) {
		rows += table->row_count;
		for (size_t i = 0; table->image != NULL && i < table->image->segments.count; i++) {
			const GElf_Phdr *segment = &table->image->segments.items[i];
			if (segment->p_type != PT_LOAD || !(segment->p_flags & (PF_X | PF_W)))
				continue;
			low = MIN(low, segment->p_vaddr);
			high = MAX(high, segment->p_vaddr + segment->p_memsz);
		}
	}
	uint64_t span = high > low ? high - low : 0;
	plan->base = high > low ? low : 0;
	plan->shift = MIN(bit_width(span / MIN(rows / ROWS_IN_PARTITION + 1, MAX_PARTITIONS)), 63);
	plan->last_biased = (uint32_t)(span >> plan->shift);
}

static inline struct partition *partition_of(const struct plan *plan, const struct rows *rows,
					     const Elf64_Sym *sym)
{
	uint64_t number = (MAX(sym->st_value, plan->base) - plan->base) >> plan->shift;
	number = MIN(number, plan->last_biased);
	return &plan->partitions[rows_is_unbiased(rows, sym) ? plan->last_biased + 1 : number];
}

static int count_rows(const struct plan *shared_plan, const struct table *table)
{
	/* Local copies stay in registers, since no store to a partition can alias them. */
	const struct plan plan = *shared_plan;

	AUTO_ROWS struct rows reading;
	int status = rows_init(&reading, table);
	while (status >= 0 && (status = rows_next(&reading)) > 0) {
		const struct rows rows = reading;
		for (const Elf64_Sym *sym = rows.syms; sym < rows.syms + rows.count; sym++) {
			if (rows_is_definition(&rows, sym))
				partition_of(&plan, &rows, sym)->count++;
		}
	}
	return status;
}

/* Gives each partition its range of the array. Returns the number of entries. */
static uint32_t lay_out(struct plan *plan, uint32_t *largest)
{
	uint32_t total = 0;
	*largest = 0;
	for (uint32_t i = 0; i <= plan->last_biased + 1; i++) {
		struct partition *partition = &plan->partitions[i];
		partition->next = total;
		partition->end = total += partition->count;
		*largest = MAX(*largest, partition->count);
	}
	return total;
}

static int fail_changed(void)
{
	return fail(ESTALE, "a symbol table changed while it was read");
}

static int place_rows(const struct plan *shared_plan, const struct table *table,
		      struct sym_entry *entries)
{
	const struct plan plan = *shared_plan;

	AUTO_ROWS struct rows reading;
	int status = rows_init(&reading, table);
	while (status >= 0 && (status = rows_next(&reading)) > 0) {
		const struct rows rows = reading;
		for (uint32_t i = 0; i < rows.count; i++) {
			if (!rows_is_definition(&rows, &rows.syms[i]))
				continue;

			struct partition *partition = partition_of(&plan, &rows, &rows.syms[i]);
			if (partition->next == partition->end)
				return fail_changed();

			struct sym_entry *entry = &entries[partition->next++];
			*entry = rows_entry(&rows, i);
			__builtin_prefetch((const void *)((uintptr_t)entry + CACHE_LINE), 1);
		}
	}
	return status;
}

/* The kernel's symbols and Go's come in order. For most others this ends at once. */
static bool is_sorted(const struct sym_entry *entries, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (entries[i].vaddr < entries[i - 1].vaddr)
			return false;
	}
	return true;
}

static int sort_partitions(const struct plan *plan, uint32_t largest, struct sorted_entries *sorted)
{
	CLEANUP(pages_deinit) struct pages scratch;
	CLEANUP(alias_sorter_deinit) struct alias_sorter sorter = { .tables = plan->tables };
	int error = pages_init(&scratch, largest * sizeof(struct sym_entry), PAGES_DENSE);

	for (uint32_t i = 0; error == 0 && i <= plan->last_biased + 1; i++) {
		const struct partition *partition = &plan->partitions[i];
		if (partition->next != partition->end)
			return fail_changed();

		size_t count = partition->count;
		struct sym_entry *entries = sorted->entries + (partition->end - count);
		if (!is_sorted(entries, count))
			sort_entries(entries, count, scratch.bytes);
		error = sort_aliases(&sorter, sorted->entries + sorted->count, entries, &count);
		sorted->biased_count = sorted->count;
		sorted->count += (uint32_t)count;
	}
	return error;
}

static int follow_plan(struct plan *plan, struct sorted_entries *sorted)
{
	int error = 0;
	for (size_t i = 0; error == 0 && i < plan->table_count; i++)
		error = count_rows(plan, &plan->tables[i]);
	if (error < 0)
		return error;

	uint32_t largest;
	uint32_t total = lay_out(plan, &largest);
	error = pages_init(&sorted->pages, total * sizeof(struct sym_entry), PAGES_DENSE);
	sorted->entries = sorted->pages.bytes;
	for (size_t i = 0; error == 0 && i < plan->table_count; i++)
		error = place_rows(plan, &plan->tables[i], sorted->entries);
	return error < 0 ? error : sort_partitions(plan, largest, sorted);
}

static int plan_and_sort(struct table *tables, size_t table_count, struct sorted_entries *sorted)
{
	struct plan plan = { .tables = tables, .table_count = table_count };
	choose_partitions(&plan);
	AUTO_FREE struct partition *partitions = calloc(plan.last_biased + 2, sizeof(*partitions));
	if (partitions == NULL)
		return fail_memory();

	plan.partitions = partitions;
	int error = follow_plan(&plan, sorted);
	if (error < 0)
		pages_deinit(&sorted->pages);
	else
		pages_shrink(&sorted->pages, sorted->count * sizeof(struct sym_entry));
	return error;
}

static bool has_large_strings(const struct table *tables, size_t table_count)
{
	for (size_t i = 0; i < table_count; i++) {
		if (tables[i].strings.size > LARGE_STRINGS)
			return true;
	}
	return false;
}

/*
 * Finding the duplicates may read every name. The tables keep what was read, which spares the first
 * lookups a system call. But large string tables take several times the memory of the index, so
 * those are read through temporary views.
 */
int sort_tables(struct table *tables, size_t table_count, struct sorted_entries *sorted)
{
	*sorted = (struct sorted_entries){ 0 };
	if (!has_large_strings(tables, table_count))
		return plan_and_sort(tables, table_count, sorted);

	struct table views[MAX_TABLES];
	for (size_t i = 0; i < table_count; i++)
		table_view_init(&views[i], &tables[i]);
	int error = plan_and_sort(views, table_count, sorted);
	for (size_t i = 0; i < table_count; i++)
		table_view_deinit(&views[i]);
	return error;
}
