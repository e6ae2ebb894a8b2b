/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/registry.h"

#include "base/error.h"
#include "base/text.h"

static struct registered **chains_of(struct registry *registry)
{
	return registry->grown_chains != NULL ? registry->grown_chains : registry->first_chains;
}

/* It is a power of two. */
static size_t chain_count(const struct registry *registry)
{
	return MAX(registry->grown_count, REGISTRY_CHAINS);
}

static size_t chain_index(const struct registry_key *key, size_t count)
{
	return text_hash(key, sizeof(*key)) & (count - 1);
}

/* Returns the pointer to the item with this key, or the NULL at the end of its chain. */
static struct registered **place_of(struct registry *registry, const struct registry_key *key)
{
	struct registered **place = &chains_of(registry)[chain_index(key, chain_count(registry))];
	while (*place != NULL && memcmp(&(*place)->key, key, sizeof(*key)) != 0)
		place = &(*place)->next;
	return place;
}

void *registry_find(struct registry *registry, const struct registry_key *key)
{
	return *place_of(registry, key);
}

void registry_add(struct registry *registry, struct registered *item)
{
	item->next = NULL;
	*place_of(registry, &item->key) = item;
	registry->item_count++;
}

void registry_remove(struct registry *registry, const struct registered *item)
{
	struct registered **place = place_of(registry, &item->key);
	if (*place != item)
		return;
	*place = item->next;
	registry->item_count--;
}

int registry_reserve(struct registry *registry)
{
	size_t count = chain_count(registry);
	if (registry->item_count < count)
		return 0;
	struct registered **grown = calloc(2 * count, sizeof(struct registered *));
	if (grown == NULL)
		return fail_memory();

	for (size_t i = 0; i < count; i++) {
		for (struct registered *item = chains_of(registry)[i], *next; item != NULL;
		     item = next) {
			struct registered **chain = &grown[chain_index(&item->key, 2 * count)];
			next = item->next;
			item->next = *chain;
			*chain = item;
		}
	}
	free(registry->grown_chains);
	registry->grown_chains = grown;
	registry->grown_count = 2 * count;
	return 0;
}

void registry_sweep(struct registry *registry, bool (*keeps)(void *item, void *arg), void *arg)
{
	size_t left = registry->item_count;
	for (struct registered **chain = chains_of(registry); left > 0; chain++) {
		for (struct registered **place = chain; *place != NULL; left--) {
			struct registered *next = (*place)->next;
			if (keeps(*place, arg)) {
				place = &(*place)->next;
			} else {
				*place = next;
				registry->item_count--;
			}
		}
	}
}

void registry_deinit(struct registry *registry)
{
	free(registry->grown_chains);
}
