/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The rules of one object's addresses. Any thread may find and add rules, and none ever waits, so a
 * fork at any moment leaves the child a sound cache. All memory is reserved at the start: it grows
 * with the size of the code up to 1.6 MiB, and only the pages in use are resident.
 *
 * Even the C library has only some 400 different rules. Each is stored once, and never changes
 * or moves. An address takes one word, a slot, which holds its key and the position of its rule.
 * A slot is written with release order after its rule, and is read with acquire order. A key has
 * RULE_CACHE_WAYS slots to choose from, and replaces another key if all are taken.
 */
#ifndef UNWIND_RULE_CACHE_H
#define UNWIND_RULE_CACHE_H

#include <stdatomic.h>

#include "base/pages.h"
#include "unwind/rule.h"

#define RULE_CACHE_WAYS	   8
#define RULE_POSITION_BITS 16

struct rule_cache {
	_Atomic uint64_t *slots;
	size_t set_mask; /* the number of sets of RULE_CACHE_WAYS slots, less one */
	uint64_t *rules; /* a rule's position is the index of its first word, and is never 0 */
	size_t rule_words;
	_Atomic uint16_t *by_content; /* a hash table of the rules' positions */
	size_t content_mask;
	struct pages pages; /* holds those three arrays */

	atomic_size_t used_words;
	atomic_uint evictions;
};

int rule_cache_init(struct rule_cache *cache, uint64_t code_size);
void rule_cache_deinit(struct rule_cache *cache);

static inline _Atomic uint64_t *rule_cache_set(const struct rule_cache *cache, uint64_t key)
{
	uint64_t hash = key * 0x9e3779b97f4a7c15 >> 40;
	return cache->slots + (hash & cache->set_mask) * RULE_CACHE_WAYS;
}

/* Returns a rule that lasts as long as the cache, or NULL. */
static inline const struct unwind_rule *rule_cache_find(const struct rule_cache *cache,
							uint64_t key)
{
	_Atomic uint64_t *set = rule_cache_set(cache, key);
	for (size_t way = 0; way < RULE_CACHE_WAYS; way++) {
		uint64_t slot = atomic_load_explicit(&set[way], memory_order_acquire);
		if (LIKELY(slot >> RULE_POSITION_BITS == key && slot != 0))
			return (const struct unwind_rule *)&cache->rules[(uint16_t)slot];
	}
	return NULL;
}

/* Does nothing if there is no room for another rule, or if the key has more than 48 bits. */
void rule_cache_add(struct rule_cache *cache, uint64_t key, const struct unwind_rule *rule);

#endif
