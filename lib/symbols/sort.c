/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A radix sort. The address range is cut into partitions. One pass over the table packs its rows
 * into the final array, and counts those of each partition. Then the entries are swapped into their
 * partitions, which needs no second array, and each partition is sorted in the processor's cache.
 */
#include "symbols/sort.h"

#include <string.h>

#include "base/error.h"

#define MAX_PARTITIONS	  2048U
#define ROWS_IN_PARTITION 256U
#define MAX_DIGIT_BITS	  10U
#define FEW_ENTRIES	  32U

struct partition {
	uint32_t count;
	uint32_t next; /* the entries before this slot are its own */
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

int loose_entries_add_table(struct loose_entries *loose, const struct table *table)
{
	AUTO_ROWS struct rows rows;
	int status = rows_init(&rows, table);
	while (status >= 0 && (status = rows_next(&rows)) > 0) {
		for (uint32_t i = 0; status >= 0 && i < rows.count; i++) {
			if (rows_is_definition(&rows, &rows.syms[i]))
				status = loose_entries_add(loose, rows_entry(&rows, i));
		}
	}
	return status;
}

void loose_entries_deinit(struct loose_entries *loose)
{
	free(loose->biased.items);
	free(loose->unbiased.items);
}

static void insertion_sort(struct sym_entry *entries, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct sym_entry entry = entries[i];
		size_t at = i;
		for (; at > 0 && entries[at - 1].vaddr > entry.vaddr; at--)
			entries[at] = entries[at - 1];
		entries[at] = entry;
	}
}

/* Turns the number of entries with each digit into the slot of the first. */
static void accumulate(uint32_t *counts, uint32_t digits)
{
	for (uint32_t digit = 0, start = 0; digit < digits; digit++) {
		uint32_t count = counts[digit];
		counts[digit] = start;
		start += count;
	}
}

/*
 * Sorts by two digits of `bits` bits, from bit `shift` of the distance from `base`: by the lower
 * into `scratch`, and by the higher back. Entries with the same digits keep their order.
 */
static void sort_by_digits(struct sym_entry *entries, size_t count, struct sym_entry *scratch,
			   uint64_t base, unsigned shift, unsigned bits)
{
	const uint32_t mask = (1U << bits) - 1;
	uint32_t low[1U << MAX_DIGIT_BITS];
	uint32_t high[1U << MAX_DIGIT_BITS];
	memset(low, 0, sizeof(*low) << bits);
	memset(high, 0, sizeof(*high) << bits);
	for (size_t i = 0; i < count; i++) {
		uint64_t key = (entries[i].vaddr - base) >> shift;
		low[key & mask]++;
		high[key >> bits & mask]++;
	}
	accumulate(low, mask + 1);
	accumulate(high, mask + 1);
	for (size_t i = 0; i < count; i++)
		scratch[low[(entries[i].vaddr - base) >> shift & mask]++] = entries[i];
	for (size_t i = 0; i < count; i++)
		entries[high[(scratch[i].vaddr - base) >> (shift + bits) & mask]++] = scratch[i];
}

/* All addresses lie less than 1 << `width` above `base`. */
struct key_range {
	uint64_t base;
	unsigned width;
};

static struct key_range measure_keys(const struct sym_entry *entries, size_t count)
{
	uint64_t low = UINT64_MAX;
	uint64_t high = 0;
	for (size_t i = 0; i < count; i++) {
		low = MIN(low, entries[i].vaddr);
		high = MAX(high, entries[i].vaddr);
	}
	return (struct key_range){ low, bit_width(high - low) };
}

/* From the low bits up, which has no branch to mispredict. `scratch` has room for `count`. */
static void sort_entries(struct sym_entry *entries, size_t count, struct key_range keys,
			 struct sym_entry *scratch)
{
	if (count <= FEW_ENTRIES) {
		insertion_sort(entries, count);
		return;
	}
	unsigned rounds = howmany(keys.width, 2 * MIN(bit_width(count) + 2, MAX_DIGIT_BITS));
	for (unsigned round = 0; round < rounds; round++) {
		unsigned bits = howmany(keys.width, 2 * rounds);
		sort_by_digits(entries, count, scratch, keys.base, 2 * round * bits, bits);
	}
}

/* A symbol outside the usual range goes to the first or last partition. */
static int plan_init(struct plan *plan, const struct table *table)
{
	struct vaddr_range range = table_usual_range(table);
	uint32_t wanted = MIN(table->row_count / ROWS_IN_PARTITION + 1, MAX_PARTITIONS);
	plan->base = range.start;
	plan->shift = MIN(bit_width(range.size / wanted), 63);
	plan->last = (uint32_t)(range.size >> plan->shift);
	plan->partitions = calloc(plan->last + 1, sizeof(*plan->partitions));
	return plan->partitions != NULL ? 0 : fail_memory();
}

static void plan_deinit(struct plan *plan)
{
	free(plan->partitions);
}

static inline struct partition *partition_of(const struct plan *plan, uint64_t vaddr)
{
	uint64_t number = (MAX(vaddr, plan->base) - plan->base) >> plan->shift;
	return &plan->partitions[MIN(number, plan->last)];
}

/* Here and below, copies of `plan` and `rows` stay in registers, since no store can alias them. */
static int pack_rows(const struct plan plan, const struct table *table, struct sym_entry *entry,
		     struct loose_entries *loose)
{
	AUTO_ROWS struct rows reading;
	int status = rows_init(&reading, table);
	while (status >= 0 && (status = rows_next(&reading)) > 0) {
		const struct rows rows = reading;
		for (uint32_t i = 0; i < rows.count; i++) {
			const Elf64_Sym *sym = &rows.syms[i];
			if (UNLIKELY(!rows_is_definition(&rows, sym)))
				continue;
			if (UNLIKELY(rows_is_unbiased(&rows, sym))) {
				if (loose_entries_add(loose, rows_entry(&rows, i)) < 0)
					return -ENOMEM;
				continue;
			}
			partition_of(&plan, sym->st_value)->count++;
			*entry++ = entry_pack(sym, rows_packed(&rows, i));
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

/*
 * Each swap puts one entry in its partition. The one that comes back is left for the next round, so
 * no swap has to wait for the one before it. A round places at least half of those that are left.
 */
static void distribute(const struct plan plan, struct sym_entry *entries, uint32_t count)
{
	while (count > 0) {
		for (const struct partition *from = plan.partitions;
		     from <= plan.partitions + plan.last; from++) {
			count -= from->end - from->next;
			for (uint32_t slot = from->next, end = from->end; slot < end; slot++) {
				struct sym_entry entry = entries[slot];
				struct sym_entry *to =
					&entries[partition_of(&plan, entry.vaddr)->next++];
				__builtin_prefetch((const void *)((uintptr_t)to + 2 * CACHE_LINE),
						   1);
				entries[slot] = *to;
				*to = entry;
			}
		}
	}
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
	CLEANUP(pages_deinit) struct pages scratch = { 0 };
	for (uint32_t i = 0; i <= plan->last; i++) {
		const struct partition *partition = &plan->partitions[i];
		struct sym_entry *entries = all + (partition->end - partition->count);
		if (is_sorted(entries, partition->count))
			continue;
		if (scratch.bytes == NULL &&
		    pages_init(&scratch, largest * sizeof(struct sym_entry), PAGES_DENSE) < 0)
			return -ENOMEM;

		/* The first and the last partition have no bound on one side. */
		struct key_range keys = { plan->base + ((uint64_t)i << plan->shift), plan->shift };
		if (i == 0 || i == plan->last)
			keys = measure_keys(entries, partition->count);
		sort_entries(entries, partition->count, keys, scratch.bytes);
	}
	return 0;
}

int sort_table(const struct table *table, size_t capacity, struct sorted_entries *sorted,
	       struct loose_entries *loose)
{
	*sorted = (struct sorted_entries){ 0 };
	CLEANUP(plan_deinit) struct plan plan;
	int error = plan_init(&plan, table);
	if (error == 0)
		error = pages_init_partly_dense(&sorted->pages, capacity * sizeof(struct sym_entry),
						table->row_count * sizeof(struct sym_entry));
	sorted->entries = sorted->pages.bytes;
	if (error == 0)
		error = pack_rows(plan, table, sorted->entries, loose);
	if (error < 0)
		return error;

	uint32_t largest;
	sorted->count = sorted->biased_count = lay_out(&plan, &largest);
	distribute(plan, sorted->entries, sorted->count);
	return sort_partitions(&plan, largest, sorted->entries);
}

/* Merges a list into the `count` sorted entries, after which there is room for it. */
static void merge(struct sym_entry *entries, size_t count, entry_list *list)
{
	if (!is_sorted(list->items, list->count))
		sort_entries(list->items, list->count, measure_keys(list->items, list->count),
			     entries + count);

	for (size_t left = list->count; left > 0; left--) {
		const struct sym_entry *added = &list->items[left - 1];
		for (; count > 0 && entries[count - 1].vaddr > added->vaddr; count--)
			entries[count - 1 + left] = entries[count - 1];
		entries[count - 1 + left] = *added;
	}
}

void sort_merge(struct sorted_entries *sorted, struct loose_entries *loose)
{
	merge(sorted->entries, sorted->biased_count, &loose->biased);
	sorted->biased_count += (uint32_t)loose->biased.count;
	merge(sorted->entries + sorted->biased_count, 0, &loose->unbiased);
	sorted->count = sorted->biased_count + (uint32_t)loose->unbiased.count;
}
