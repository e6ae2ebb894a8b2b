/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The index by address. It is built without reading names, so the entries that share an address are
 * at first in no order. ranking.h puts them right when they are first asked about. Until then a
 * lookup reads only their `vaddr`, which never changes, so it takes no lock.
 *
 * The address range is divided into equal buckets of a few entries each. A lookup finds the bucket
 * by a shift, and in it the last entry that starts at or below the address. If that entry covers
 * the address, it is the answer. If not, the address lies in a gap, or in a larger symbol that
 * encloses the entry. The ranges of the second kind are listed in advance, so nested symbols cost
 * one more binary search, however deep the nesting.
 *
 * In a large object, reading the bucket and then its entries would be two cache misses in a row. So
 * every 32nd bucket is copied to a small array of milestones, which stays in the cache. A lookup
 * interpolates between two milestones, and prefetches the entries while it waits for the bucket.
 * Without that, a lookup among a million symbols takes 15 to 20% longer.
 */
#ifndef SYMBOLS_ADDR_INDEX_H
#define SYMBOLS_ADDR_INDEX_H

#include "symbols/ranking.h"

#define MILESTONE_STRIDE 32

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
	uint64_t base;
	unsigned shift;
	uint32_t last_bucket;
	const uint32_t *buckets; /* the first slot of each, and the end of the last */
	const uint32_t *milestones;
	struct pages bucket_pages; /* holds `buckets` and `milestones` */
	VECTOR(struct enclosed_range) enclosed;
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

/* An address outside the entries' range gets the last bucket. */
static inline size_t addr_index_bucket(const struct addr_index *index, uint64_t vaddr)
{
	return MIN((vaddr - index->base) >> index->shift, index->last_bucket);
}

/* Starts to load the candidates, so that the search waits for memory only once. */
PREFETCHER void addr_index_prefetch_entries(const struct addr_index *index, size_t first_slot)
{
	uintptr_t first = (uintptr_t)index->sorted.entries + first_slot * sizeof(struct sym_entry);
	__builtin_prefetch((const void *)(first - CACHE_LINE));
	__builtin_prefetch((const void *)first);
	__builtin_prefetch((const void *)(first + CACHE_LINE));
	__builtin_prefetch((const void *)(first + 2 * CACHE_LINE));
}

/* The same for an address, by way of its bucket. */
PREFETCHER void addr_index_prefetch(const struct addr_index *index, uint64_t vaddr)
{
	addr_index_prefetch_entries(index, index->buckets[addr_index_bucket(index, vaddr)]);
}

/* Estimates a bucket's first slot from the milestones, without reading the bucket. */
static inline size_t addr_index_guess(const struct addr_index *index, size_t number)
{
	const uint32_t *milestone = &index->milestones[number / MILESTONE_STRIDE];
	return milestone[0] +
	       (milestone[1] - milestone[0]) * (number % MILESTONE_STRIDE) / MILESTONE_STRIDE;
}

/* Returns the slot of the last entry that starts at or below `vaddr`, or NO_SLOT. */
static ALWAYS_INLINE uint32_t addr_index_nearest(const struct addr_index *index, uint64_t vaddr)
{
	if (UNLIKELY(vaddr < index->base || index->sorted.biased_count == 0))
		return NO_SLOT;

	/*
	 * Include the entry before the bucket, so that the first candidate starts at or below
	 * vaddr.
	 */
	size_t number = addr_index_bucket(index, vaddr);
	const uint32_t *bucket = &index->buckets[number];
	addr_index_prefetch_entries(index, addr_index_guess(index, number));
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
