/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The index by address. In all but small objects it is built without reading names, so the entries
 * that share an address are at first in no order. ranking.h puts them right when they are first
 * asked about. Until then a lookup reads only their `vaddr`, which never changes, so it takes no
 * lock.
 *
 * A lookup first guesses the slot, between two milestones: those say how many entries lie below
 * evenly spaced addresses, and are few enough to stay in the cache. The guess picks a bucket, which
 * has the range of entries that get such a guess. So a bucket holds few entries even where symbols
 * are dense, and they can be prefetched while the bucket is read.
 *
 * The last entry that starts at or below the address is the answer, if it covers the address. If
 * not, the address lies in a gap, or in a larger symbol that encloses the entry. The ranges of the
 * second kind are listed in advance, so nested symbols cost one more binary search, however deep
 * the nesting.
 */
#ifndef SYMBOLS_ADDR_INDEX_H
#define SYMBOLS_ADDR_INDEX_H

#include "symbols/ranking.h"

/* On average. Larger buckets would span more cache lines, and smaller ones take more memory. */
#define SLOTS_IN_BUCKET 3

/*
 * Addresses after the end of a nested symbol, which belong to an enclosing one. That is the one in
 * `slot`, or if that is too short, the first before it that is not: an alias of another size.
 */
struct enclosed_range {
	uint64_t start;
	uint64_t end;
	uint32_t slot;
};

struct addr_index {
	struct sorted_entries sorted;
	struct ranking ranking;
	uint64_t base;		   /* the first entry's address */
	uint64_t span;		   /* from there to the last */
	unsigned shift;		   /* milestones are 1 << shift apart; it is not 0 */
	uint32_t *milestones;	   /* the first slot at or above each */
	uint32_t *buckets;	   /* the first slot of each, and the end of the last */
	uint32_t bucket_count;	   /* with that end */
	struct pages bucket_pages; /* holds `buckets` and `milestones` */
	VECTOR(struct enclosed_range) enclosed;

	/* Filled in by the index's owner, and freed with the index */
	_Atomic(_Atomic(const char *) *) demangled; /* by slot; NULL until asked for */
	struct pages demangled_pages;
	struct addr_index *replaced; /* an earlier index, which other threads may still read */
};

enum rank_time {
	RANK_LATER,
	RANK_NOW /* reads the names at once, and so never gives RANKING_NO_ROOM */
};

int addr_index_create(struct table *tables, size_t table_count, enum rank_time when,
		      struct addr_index **index);
void addr_index_destroy(struct addr_index *index);
size_t addr_index_memory(const struct addr_index *index);

/* The slow path of addr_index_find(), for an address that the nearest entry does not cover. */
bool addr_index_find_enclosing(const struct addr_index *index, uint64_t vaddr, uint32_t *slot);

/* Never falls as `vaddr` rises from the base. An address outside the span counts as its end. */
static inline size_t addr_index_guess(const struct addr_index *index, uint64_t vaddr)
{
	uint64_t offset = MIN(vaddr - index->base, index->span);
	const uint32_t *milestone = &index->milestones[offset >> index->shift];
	uint64_t fraction = offset << (64 - index->shift) >> 32;
	return milestone[0] + (fraction * (milestone[1] - milestone[0]) >> 32);
}

static inline const uint32_t *addr_index_bucket(const struct addr_index *index, size_t guess)
{
	return &index->buckets[guess / SLOTS_IN_BUCKET];
}

/* Starts to load the likely candidates, so that the search waits for memory only once. */
PREFETCHER void addr_index_prefetch_entries(const struct addr_index *index, size_t guess)
{
	uintptr_t entry = (uintptr_t)index->sorted.entries + guess * sizeof(struct sym_entry);
	__builtin_prefetch((const void *)(entry - 2 * CACHE_LINE));
	__builtin_prefetch((const void *)(entry - CACHE_LINE));
	__builtin_prefetch((const void *)entry);
	__builtin_prefetch((const void *)(entry + CACHE_LINE));
}

PREFETCHER void addr_index_prefetch_demangled(const struct addr_index *index, size_t guess)
{
	uintptr_t names = (uintptr_t)atomic_load_explicit(&index->demangled, memory_order_relaxed);
	if (names == 0)
		return;
	__builtin_prefetch((const void *)(names + guess * sizeof(char *) - CACHE_LINE / 2));
	__builtin_prefetch((const void *)(names + guess * sizeof(char *) + CACHE_LINE / 2));
}

/* Starts to load all that a later search for `vaddr` reads. */
PREFETCHER void addr_index_prefetch(const struct addr_index *index, uint64_t vaddr)
{
	size_t guess = addr_index_guess(index, vaddr);
	__builtin_prefetch(addr_index_bucket(index, guess));
	addr_index_prefetch_entries(index, guess);
	addr_index_prefetch_demangled(index, guess);
}

/* Returns the slot of the last entry that starts at or below `vaddr`, or NO_SLOT. */
static ALWAYS_INLINE uint32_t addr_index_nearest(const struct addr_index *index, uint64_t vaddr)
{
	if (UNLIKELY(vaddr < index->base || index->sorted.biased_count == 0))
		return NO_SLOT;

	size_t guess = addr_index_guess(index, vaddr);
	const uint32_t *bucket = addr_index_bucket(index, guess);
	addr_index_prefetch_entries(index, guess);
	addr_index_prefetch_demangled(index, guess);

	/* Include the entry before the bucket, so that the first candidate is not above vaddr. */
	const struct sym_entry *entries = index->sorted.entries;
	uint32_t slot = bucket[0] - (bucket[0] > 0);
	for (uint32_t count = bucket[1] - slot; count > 1; count -= count / 2)
		slot += entries[slot + count / 2].vaddr <= vaddr ? count / 2 : 0;
	return slot;
}

/*
 * Gives the slot of the symbol at `vaddr`, or NO_SLOT. Returns false if that is not yet known: the
 * caller has to rank the entries at the address of `*slot`, and then ask again.
 */
static ALWAYS_INLINE bool addr_index_find(const struct addr_index *index, uint64_t vaddr,
					  uint32_t *slot)
{
	*slot = addr_index_nearest(index, vaddr);
	if (UNLIKELY(*slot == NO_SLOT))
		return true;
	if (UNLIKELY(ranking_is_pending(&index->ranking, *slot)))
		return false;
	return LIKELY(entry_covers(&index->sorted.entries[*slot], vaddr)) ||
	       addr_index_find_enclosing(index, vaddr, slot);
}

#endif
