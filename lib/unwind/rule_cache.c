/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/rule_cache.h"

#include <string.h>

#define CODE_BYTES_PER_SLOT 16
#define MIN_SLOTS	    KIB
#define MAX_SLOTS	    (128 * KIB)
#define MIN_RULE_WORDS	    (2 * KIB)

/* How far to search `by_content` before a rule counts as not fitting. */
#define MAX_PROBES 32

_Static_assert(MAX_SLOTS / 2 <= 1 << RULE_POSITION_BITS, "a slot must hold any rule's position");

int rule_cache_init(struct rule_cache *cache, uint64_t code_size)
{
	size_t slots = MIN_SLOTS;
	while (slots < MAX_SLOTS && slots < code_size / CODE_BYTES_PER_SLOT)
		slots *= 2;

	/* Nearly all rules have four words or more, so `by_content` stays about half empty. */
	size_t rule_words = MAX(slots / 2, MIN_RULE_WORDS);
	size_t contents = rule_words / 2;
	*cache = (struct rule_cache){ .set_mask = slots / RULE_CACHE_WAYS - 1,
				      .rule_words = rule_words,
				      .content_mask = contents - 1,
				      .used_words = 1 };
	size_t size = (slots + rule_words) * sizeof(uint64_t) + contents * sizeof(uint16_t);
	int error = pages_init(&cache->pages, size, PAGES_SPARSE);
	if (error < 0)
		return error;

	cache->slots = cache->pages.bytes;
	cache->rules = (uint64_t *)cache->pages.bytes + slots;
	cache->by_content = (_Atomic uint16_t *)(cache->rules + rule_words);
	return 0;
}

void rule_cache_deinit(struct rule_cache *cache)
{
	pages_deinit(&cache->pages);
}

/* FNV-1a. */
static size_t hash_of(const struct unwind_rule *rule)
{
	uint32_t hash = 2166136261;
	for (size_t i = 0; i < rule->size; i++)
		hash = (hash ^ ((const unsigned char *)rule)[i]) * 16777619;
	return hash ^ hash >> 16;
}

/* Returns the position of a new copy of the rule, or 0 if there is no room. */
static uint16_t append(struct rule_cache *cache, const struct unwind_rule *rule)
{
	size_t words = rule->size / sizeof(uint64_t);
	size_t position = atomic_load_explicit(&cache->used_words, memory_order_relaxed);
	do {
		if (!fits(position, words, cache->rule_words))
			return 0;
	} while (!atomic_compare_exchange_weak(&cache->used_words, &position, position + words));
	memcpy(&cache->rules[position], rule, rule->size);
	return (uint16_t)position;
}

/* Returns the position of the cache's copy of the rule, which it makes if need be; or 0. */
static uint16_t intern(struct rule_cache *cache, const struct unwind_rule *rule)
{
	size_t hash = hash_of(rule);
	for (size_t probe = 0; probe < MAX_PROBES; probe++) {
		_Atomic uint16_t *entry = &cache->by_content[(hash + probe) & cache->content_mask];
		uint16_t position = atomic_load_explicit(entry, memory_order_acquire);
		if (position == 0) {
			/* If two threads race for the entry, one copy is simply not found again. */
			position = append(cache, rule);
			if (position != 0)
				atomic_store_explicit(entry, position, memory_order_release);
			return position;
		}
		const struct unwind_rule *stored =
			(const struct unwind_rule *)&cache->rules[position];
		if (stored->size == rule->size && memcmp(stored, rule, rule->size) == 0)
			return position;
	}
	return 0;
}

static _Atomic uint64_t *choose_slot(struct rule_cache *cache, uint64_t key)
{
	_Atomic uint64_t *set = rule_cache_set(cache, key);
	for (size_t way = 0; way < RULE_CACHE_WAYS; way++) {
		uint64_t slot = atomic_load_explicit(&set[way], memory_order_relaxed);
		if (slot == 0 || slot >> RULE_POSITION_BITS == key)
			return &set[way];
	}
	return &set[atomic_fetch_add(&cache->evictions, 1) % RULE_CACHE_WAYS];
}

void rule_cache_add(struct rule_cache *cache, uint64_t key, const struct unwind_rule *rule)
{
	uint16_t position = key <= UINT64_MAX >> RULE_POSITION_BITS ? intern(cache, rule) : 0;
	if (position != 0)
		atomic_store_explicit(choose_slot(cache, key), key << RULE_POSITION_BITS | position,
				      memory_order_release);
}
