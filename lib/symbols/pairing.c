/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Twins are found in a temporary hash table of the entries, by address. .dynsym is in no order, so
 * each search waits for memory. The searches therefore go in groups, and all of a group take one
 * step before any takes the next.
 */
#include "symbols/pairing.h"

#include "base/error.h"

#define GROUP 128U

/* The most entries of one chain that are tried. */
#define MAX_TRIES 128

#define HEADS_PER_ENTRY 2

/* A link is a slot plus one. A chain ends with 0. */
struct chains {
	struct sym_entry *entries;
	uint32_t *heads;
	uint32_t *next; /* by slot */
	uint32_t head_count;
};

struct search {
	uint32_t wanted; /* its index in the group */
	uint32_t link;	 /* to the entry that it tries next */
};

struct pairing {
	struct chains chains;
	struct loose_entries *loose;
	size_t pair_count;
	struct sym_entry group[GROUP];
};

static inline uint32_t *head_of(const struct chains *chains, uint64_t vaddr)
{
	uint64_t hash = vaddr * UINT64_C(0x9e3779b97f4a7c15) >> 32;
	return &chains->heads[hash * chains->head_count >> 32];
}

/* Here and below, a copy of `chains` stays in registers, since no store can alias it. */
static void link_entries(const struct chains chains, uint32_t count)
{
	for (uint32_t slot = 0; slot < count; slot++) {
		uint32_t *head = head_of(&chains, chains.entries[slot].vaddr);
		chains.next[slot] = *head;
		*head = slot + 1;
	}
}

/* One entry in four lies in two cache lines. */
static inline void follow(const struct chains *chains, struct search *search, uint32_t link)
{
	uintptr_t end = (uintptr_t)(chains->entries + link);
	__builtin_prefetch((const void *)(end - sizeof(struct sym_entry)));
	__builtin_prefetch((const void *)(end - 1));
	search->link = link;
}

/* Every fifth try fails, at random. With a branch for that, pairing takes a third longer. */
static inline bool try_pair(struct sym_entry *entry, const struct sym_entry *wanted)
{
	bool is_twin = ((entry->vaddr ^ wanted->vaddr) | (entry->size ^ wanted->size) |
			ELF64_ST_TYPE(entry->info ^ wanted->info) | entry_is_pair(entry)) == 0;
	entry_make_pair_if(is_twin, entry, wanted->packed);
	return is_twin;
}

static int pair_group(struct pairing *pairing, uint32_t count)
{
	const struct chains chains = pairing->chains;
	struct search searches[GROUP];
	for (uint32_t i = 0; i < count; i++) {
		searches[i].wanted = i;
		follow(&chains, &searches[i], *head_of(&chains, pairing->group[i].vaddr));
	}
	pairing->pair_count += count;
	for (uint32_t tries = 0, left; count > 0; tries++, count = left) {
		left = 0;
		for (uint32_t i = 0; i < count; i++) {
			const struct search search = searches[i];
			const struct sym_entry *wanted = &pairing->group[search.wanted];
			if (LIKELY(search.link != 0 && tries < MAX_TRIES)) {
				searches[left] = search;
				left += !try_pair(&chains.entries[search.link - 1], wanted);
				continue;
			}
			pairing->pair_count--;
			if (loose_entries_add(pairing->loose, *wanted) < 0)
				return -ENOMEM;
		}
		for (uint32_t i = 0; i < left; i++)
			follow(&chains, &searches[i], chains.next[searches[i].link - 1]);
	}
	return 0;
}

static int pair_rows(struct pairing *pairing, const struct table *table)
{
	const struct chains chains = pairing->chains;
	uint32_t count = 0;
	AUTO_ROWS struct rows reading;
	int status = rows_init(&reading, table);
	while (status >= 0 && (status = rows_next(&reading)) > 0) {
		const struct rows rows = reading;
		for (uint32_t i = 0; status >= 0 && i < rows.count; i++) {
			const Elf64_Sym *sym = &rows.syms[i];
			if (UNLIKELY(!rows_is_definition(&rows, sym)))
				continue;
			if (UNLIKELY(rows_is_unbiased(&rows, sym))) {
				status = loose_entries_add(pairing->loose, rows_entry(&rows, i));
				continue;
			}
			__builtin_prefetch(head_of(&chains, sym->st_value));
			pairing->group[count++] = entry_pack(sym, rows_packed(&rows, i));
			if (count == GROUP) {
				status = pair_group(pairing, count);
				count = 0;
			}
		}
	}
	return status < 0 ? status : pair_group(pairing, count);
}

int pair_table(struct ranking *ranking, const struct table *table, struct loose_entries *loose)
{
	uint32_t count = ranking->sorted->count;
	uint32_t head_count = HEADS_PER_ENTRY * count;
	CLEANUP(pages_deinit) struct pages pages;
	int error =
		pages_init(&pages, ((size_t)head_count + count) * sizeof(uint32_t), PAGES_BRIEF);
	if (error < 0)
		return error;

	uint32_t *words = pages.bytes;
	struct pairing pairing = { .chains = { .entries = ranking->sorted->entries,
					       .heads = words,
					       .next = words + head_count,
					       .head_count = head_count },
				   .loose = loose };
	link_entries(pairing.chains, count);
	error = pair_rows(&pairing, table);
	ranking->pair_count += pairing.pair_count;
	return error;
}
