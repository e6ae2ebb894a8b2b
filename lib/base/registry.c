/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/registry.h"

#include "base/text.h"

/* Returns the pointer to the item with this key, or the NULL at the end of its chain. */
static struct registered **place_of(struct registry *registry, const struct registry_key *key)
{
	struct registered **place =
		&registry->chains[text_hash(key, sizeof(*key)) % REGISTRY_CHAINS];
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
}

void registry_remove(struct registry *registry, const struct registered *item)
{
	struct registered **place = place_of(registry, &item->key);
	if (*place == item)
		*place = item->next;
}
