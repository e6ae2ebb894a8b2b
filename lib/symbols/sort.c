/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A radix sort from the high bits down. The address range is cut into partitions. One pass over the
 * table counts the rows in each partition, and a second puts each row in its partition of the final
 * array. Then each partition, which fits in the processor's cache, is sorted there. Reading the
 * table twice is cheaper than faulting in a second array.
 */
#include "symbols/sort.h"

#include <string.h>

#include "base/error.h"

#define MAX_PARTITIONS	  2048U
#define ROWS_IN_PARTITION 128U
#define MAX_DIGIT_BITS	  10U
#define FEW_ENTRIES	  12U

struct partition {
	uint32_t count; /* of definitions, as the first pass found */
	uint32_t next;	/* where the second pass puts the next entry */
	uint32_t end;
};

struct plan {
	uint64_t base;
	unsigned shift;
	uint32_t last; /* the number of the last partition */
	struct partition *partitions;
};

int loose_entries_add(struct loose_entries *loose, struct sym_entry entry)
{
	entry_list *list = entry.packed & ENTRY_UNBIASED ? &loose->unbiased : &loose->biased;
	return VECTOR_PUSH(list, entry);
}

void loose_entries_deinit(struct loose_entries *loose)
{
	free(loose->biased.items);
	free(loose->unbiased.items);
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

/* A symbol outside the usual range goes to the first or last partition. */
static struct plan choose_partitions(const struct table *table)
{
	struct vaddr_range range = table_usual_range(table);
	uint32_t wanted = MIN(table->row_count / ROWS_IN_PARTITION + 1, MAX_PARTITIONS);
	unsigned shift = MIN(bit_width(range.size / wanted), 63);
	return (struct plan){ range.start, shift, (uint32_t)(range.size >> shift), NULL };
}

static inline struct partition *partition_of(const struct plan *plan, const Elf64_Sym *sym)
{
	uint64_t number = (MAX(sym->st_value, plan->base) - plan->base) >> plan->shift;
	return &plan->partitions[MIN(number, plan->last)];
}

/* Here and below, copies of `plan` and `rows` stay in registers, since no store can alias them. */
static int count_rows(const struct plan plan, struct rows *reading)
{
	int status;
	while ((status = rows_next(reading)) > 0) {
		const struct rows rows = *reading;
		for (const Elf64_Sym *sym = rows.syms; sym < rows.syms + rows.count; sym++) {
			if (rows_is_definition(&rows, sym) && !rows_is_unbiased(&rows, sym))
				partition_of(&plan, sym)->count++;
		}
	}
	return status;
}

/* Gives each partition its range of the array. Returns the number of entries. */
static uint32_t lay_out(const struct plan *plan, uint32_t *largest)
{
	uint32_t total = 0;
	*largest = 0;
	for (uint32_t i = 0; i <= plan->last; i++) {
		struct partition *partition = &plan->partitions[i];
		partition->next = total;
		partition->end = total += partition->count;
		*largest = MAX(*largest, partition->count);
	}
	return total;
}

static int place_rows(const struct plan plan, struct rows *reading, struct sym_entry *entries,
		      struct loose_entries *loose)
{
	int status;
	while ((status = rows_next(reading)) > 0) {
		const struct rows rows = *reading;
		for (uint32_t i = 0; i < rows.count; i++) {
			const Elf64_Sym *sym = &rows.syms[i];
			if (!rows_is_definition(&rows, sym))
				continue;
			if (UNLIKELY(rows_is_unbiased(&rows, sym))) {
				if (loose_entries_add(loose, rows_entry(&rows, i)) < 0)
					return -ENOMEM;
				continue;
			}
			struct partition *partition = partition_of(&plan, sym);
			if (partition->next == partition->end)
				return table_fail_changed();

			struct sym_entry *entry = &entries[partition->next++];
			*entry = entry_pack(sym, rows_packed(&rows, i));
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

static int sort_partitions(const struct plan *plan, uint32_t largest, struct sym_entry *all)
{
	CLEANUP(pages_deinit) struct pages scratch;
	int error = pages_init(&scratch, largest * sizeof(struct sym_entry), PAGES_DENSE);
	for (uint32_t i = 0; error == 0 && i <= plan->last; i++) {
		const struct partition *partition = &plan->partitions[i];
		if (partition->next != partition->end)
			return table_fail_changed();

		struct sym_entry *entries = all + (partition->end - partition->count);
		if (!is_sorted(entries, partition->count))
			sort_entries(entries, partition->count, scratch.bytes);
	}
	return error;
}

int sort_table(const struct table *table, size_t capacity, struct sorted_entries *sorted,
	       struct loose_entries *loose)
{
	*sorted = (struct sorted_entries){ 0 };
	struct plan plan = choose_partitions(table);
	AUTO_FREE struct partition *partitions = calloc(plan.last + 1, sizeof(*partitions));
	if (partitions == NULL)
		return fail_memory();
	plan.partitions = partitions;

	AUTO_ROWS struct rows rows;
	int error = rows_init(&rows, table);
	if (error == 0)
		error = count_rows(plan, &rows);
	if (error < 0)
		return error;

	uint32_t largest;
	sorted->count = sorted->biased_count = lay_out(&plan, &largest);
	error = pages_init_partly_dense(&sorted->pages, capacity * sizeof(struct sym_entry),
					sorted->count * sizeof(struct sym_entry));
	if (error < 0)
		return error;

	sorted->entries = sorted->pages.bytes;
	rows_rewind(&rows);
	error = place_rows(plan, &rows, sorted->entries, loose);
	return error < 0 ? error : sort_partitions(&plan, largest, sorted->entries);
}

/* Merges a list into the `count` sorted entries, after which there is room for it. */
static void merge(struct sym_entry *entries, size_t count, entry_list *list)
{
	if (!is_sorted(list->items, list->count))
		sort_entries(list->items, list->count, entries + count);

	for (size_t left = list->count; left > 0; left--) {
		const struct sym_entry *added = &list->items[left - 1];
		for (; count > 0 && entries[count - 1].vaddr > added->vaddr; count--)
			entries[count - 1 + left] = entries[count - 1];
		entries[count - 1 + left] = *added;
	}
}

int sort_merge(struct sorted_entries *sorted, struct loose_entries *loose)
{
	size_t count = sorted->count + loose->biased.count + loose->unbiased.count;
	if (count > sorted->pages.size / sizeof(struct sym_entry))
		return table_fail_changed();

	merge(sorted->entries, sorted->count, &loose->biased);
	sorted->biased_count += (uint32_t)loose->biased.count;
	merge(sorted->entries + sorted->biased_count, 0, &loose->unbiased);
	sorted->count = (uint32_t)count;
	return 0;
}
