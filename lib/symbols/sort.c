/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A radix sort from the high bits down. One pass over the files counts the rows in each part of the
 * address range; a second puts each row in its part of the final array; then each part, which fits
 * in the processor's cache, is sorted there. Reading twice is cheaper than faulting in a second
 * array.
 *
 * A full table repeats .dynsym. Telling the copies by name would read every name, so for a large
 * .dynsym the first pass keeps a checksum in each part: of place, size and type, added for .dynsym
 * and subtracted for the full table's non-local rows. Where it comes to zero the two agree, and the
 * second pass leaves the copies out. Elsewhere settle() compares names.
 */
#include "symbols/sort.h"

#include <string.h>

#include "base/error.h"
#include "symbols/aliases.h"

#define MAX_PARTS      2048U
#define ROWS_IN_PART   128U
#define MAX_DIGIT_BITS 10U
#define FEW_ENTRIES    12U
#define LARGE_DYNSYM   65536U

struct part {
	uint32_t count;	 /* of rows, but for those in `copies` */
	uint32_t copies; /* of rows that may repeat .dynsym */
	uint32_t next;	 /* where the second pass puts the next entry */
	uint32_t end;
	uint64_t checksum;
};

struct plan {
	struct table *tables;
	size_t table_count;
	const struct table *repeater; /* the table whose copies are told by checksum, or NULL */
	uint32_t repeater_own_end;    /* beyond this row it has possible copies only */

	uint64_t base;
	unsigned shift;
	uint32_t last_placed; /* the part after it holds the fixed symbols */
	struct part *parts;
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

/* Symbols lie where the segments do. Any that do not go to the last part. */
static void choose_parts(struct plan *plan)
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
	plan->shift = MIN(bit_width(span / MIN(rows / ROWS_IN_PART + 1, MAX_PARTS)), 63);
	plan->last_placed = (uint32_t)(span >> plan->shift);
}

static void choose_repeater(struct plan *plan)
{
	const struct table *tables = plan->tables;
	if (plan->table_count >= 2 && tables[0].kind == TABLE_DYNAMIC &&
	    tables[0].row_count >= LARGE_DYNSYM && tables[1].kind == TABLE_FULL)
		plan->repeater = &tables[1];
}

static inline struct part *part_of(const struct plan *plan, const struct rows *rows,
				   const Elf64_Sym *sym)
{
	uint64_t number = (MAX(sym->st_value, plan->base) - plan->base) >> plan->shift;
	number = MIN(number, plan->last_placed);
	return &plan->parts[rows_is_unbiased(rows, sym) ? plan->last_placed + 1 : number];
}

static bool is_repeater(const struct plan *plan, const struct table *table)
{
	return plan->repeater != NULL && table == plan->repeater;
}

static bool is_exported(const Elf64_Sym *sym)
{
	return ELF64_ST_BIND(sym->st_info) != STB_LOCAL;
}

static uint64_t shape_hash(const Elf64_Sym *sym)
{
	uint64_t hash =
		(sym->st_value ^ (sym->st_size << 8 | sym->st_info) << 24) * 0x9e3779b97f4a7c15;
	return (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
}

static int count_rows(struct plan *shared_plan, const struct table *table)
{
	/* Local copies, which the stores to the parts cannot alias. */
	const struct plan plan = *shared_plan;
	bool repeats = is_repeater(&plan, table);
	bool repeated = plan.repeater != NULL && table->kind == TABLE_DYNAMIC;

	AUTO_ROWS struct rows reading;
	int status = rows_init(&reading, table, table->row_count);
	while (status >= 0 && (status = rows_next(&reading)) > 0) {
		const struct rows rows = reading;
		for (uint32_t i = 0; i < rows.count; i++) {
			const Elf64_Sym *sym = &rows.syms[i];
			if (!rows_is_definition(&rows, sym))
				continue;

			struct part *part = part_of(&plan, &rows, sym);
			if (repeats && is_exported(sym)) {
				part->copies++;
				part->checksum -= shape_hash(sym);
				continue;
			}
			part->count++;
			if (repeated && is_exported(sym))
				part->checksum += shape_hash(sym);
			if (repeats)
				shared_plan->repeater_own_end = rows.first + i + 1;
		}
	}
	return status;
}

/* Gives each part its stretch of the array. Returns the number of entries. */
static uint32_t lay_out(struct plan *plan, uint32_t *largest)
{
	uint32_t total = 0;
	*largest = 0;
	for (struct part *part = plan->parts; part <= plan->parts + plan->last_placed + 1; part++) {
		if (part->checksum != 0 && part->copies > 0) {
			part->count += part->copies;
			plan->repeater_own_end = plan->repeater->row_count;
		}
		part->next = total;
		part->end = total += part->count;
		*largest = MAX(*largest, part->count);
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
	bool repeats = is_repeater(&plan, table);
	bool repeated = plan.repeater != NULL && table->kind == TABLE_DYNAMIC;

	AUTO_ROWS struct rows reading;
	int status = rows_init(&reading, table, repeats ? plan.repeater_own_end : table->row_count);
	while (status >= 0 && (status = rows_next(&reading)) > 0) {
		const struct rows rows = reading;
		for (uint32_t i = 0; i < rows.count; i++) {
			const Elf64_Sym *sym = &rows.syms[i];
			if (!rows_is_definition(&rows, sym))
				continue;

			struct part *part = part_of(&plan, &rows, sym);
			bool has_twin = part->checksum == 0 && is_exported(sym);
			if (repeats && has_twin)
				continue;
			if (part->next == part->end)
				return fail_changed();

			struct sym_entry *entry = &entries[part->next++];
			*entry = rows_entry(&rows, i);
			entry->origin |= repeated && has_twin ? ENTRY_DUPLICATED : 0;
			__builtin_prefetch((const void *)((uintptr_t)entry + 64), 1);
		}
	}
	return status;
}

static int sort_parts(const struct plan *plan, uint32_t largest, struct sorted_entries *sorted)
{
	CLEANUP(pages_deinit) struct pages scratch;
	CLEANUP(settler_deinit) struct settler settler = { .tables = plan->tables };
	int error = pages_init(&scratch, largest * sizeof(struct sym_entry), PAGES_DENSE);

	for (uint32_t i = 0; error == 0 && i <= plan->last_placed + 1; i++) {
		const struct part *part = &plan->parts[i];
		if (part->next != part->end)
			return fail_changed();

		size_t count = part->count;
		struct sym_entry *entries = sorted->entries + (part->end - count);
		sort_entries(entries, count, scratch.bytes);
		error = settle(&settler, sorted->entries + sorted->count, entries, &count);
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
	return error < 0 ? error : sort_parts(plan, largest, sorted);
}

int sort_tables(struct table *tables, size_t table_count, struct sorted_entries *sorted)
{
	*sorted = (struct sorted_entries){ 0 };
	struct plan plan = { .tables = tables, .table_count = table_count };
	choose_parts(&plan);
	choose_repeater(&plan);
	AUTO_FREE struct part *parts = calloc(plan.last_placed + 2, sizeof(*parts));
	if (parts == NULL)
		return fail_memory();

	plan.parts = parts;
	int error = follow_plan(&plan, sorted);
	if (error < 0)
		pages_deinit(&sorted->pages);
	else
		pages_shrink(&sorted->pages, sorted->count * sizeof(struct sym_entry));
	return error;
}
