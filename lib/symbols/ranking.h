/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Ranking reads the names of the entries that share an address, a "run", and orders them as
 * aliases.h says. Names are most of a file's symbol data, so a run is ranked only when it is first
 * asked about, and all runs once many have been.
 *
 * Until then, a symbol of .symtab and its likely duplicate in .dynsym share one entry, a "pair". It
 * has the address, size and type of both, and says only where their rows are. Ranking reads those
 * again, and only the names prove that the two are one.
 *
 * A run is ranked in place. Each slot has a bit, which is set once its whole run is written. A
 * thread that has not seen it set may read only the entries' `vaddr`. The caller lets one thread
 * rank at a time.
 */
#ifndef SYMBOLS_RANKING_H
#define SYMBOLS_RANKING_H

#include "symbols/sort.h"

/*
 * A result: the names of a pair differ, as after `objcopy --redefine-sym`, and the run has no slot
 * for the second. It stays as it was, and the caller needs an index without pairs.
 */
#define RANKING_NO_ROOM 1

/* Set the first three members. After any pairing, call ranking_do_now() or ranking_put_off(). */
struct ranking {
	struct table *tables;
	size_t table_count;
	struct sorted_entries *sorted;
	size_t pair_count;

	atomic_bool is_done;
	struct pages ranked; /* a bit for each slot */
	size_t singles;	     /* runs that were ranked one by one */
};

/* For entries that have no pairs and no readers yet. It leaves none vacant. */
int ranking_do_now(struct ranking *ranking);
int ranking_put_off(struct ranking *ranking);
void ranking_deinit(struct ranking *ranking);

/* Ranks the run of biased entries that ends with `slot`, if it is pending, and perhaps all. */
int ranking_rank_one(struct ranking *ranking, uint32_t slot);
int ranking_rank_all(struct ranking *ranking);

static inline bool ranking_is_done(const struct ranking *ranking)
{
	return atomic_load_explicit(&ranking->is_done, memory_order_acquire);
}

static inline bool ranking_is_pending(const struct ranking *ranking, uint32_t slot)
{
	const _Atomic(uint64_t) *bits = ranking->ranked.bytes;
	return !ranking_is_done(ranking) &&
	       !(atomic_load_explicit(&bits[slot / 64], memory_order_acquire) >> slot % 64 & 1);
}

/* For an entry of a pending run. */
static inline bool entry_is_pair(const struct sym_entry *entry)
{
	return entry->packed & ENTRY_DUPLICATED;
}

/* The twin's `packed` takes the place of the name. This takes no branch. */
static inline void entry_make_pair_if(bool is_twin, struct sym_entry *entry, uint32_t twin_packed)
{
	uint32_t mask = -(uint32_t)is_twin;
	entry->name = (entry->name & ~mask) | (twin_packed & mask);
	entry->packed |= ENTRY_DUPLICATED & mask;
}

#endif
