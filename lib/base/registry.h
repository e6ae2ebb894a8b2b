/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An intrusive hash set: each item embeds its link, so adding cannot fail. It has no lock: its
 * owner serializes access.
 */
#ifndef BASE_REGISTRY_H
#define BASE_REGISTRY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REGISTRY_CHAINS 1024

struct registry_key {
	uint64_t words[4];
};

/* The link, which must be the first member of each item. */
struct registered {
	struct registry_key key;
	struct registered *next;
};

/* A zeroed registry is empty. */
struct registry {
	struct registered *first_chains[REGISTRY_CHAINS];
	struct registered **grown_chains; /* in their place after registry_reserve(); or NULL */
	size_t grown_count;
	size_t item_count;
};

/* Returns the item with this key, or NULL. */
void *registry_find(struct registry *registry, const struct registry_key *key);
void registry_add(struct registry *registry, struct registered *item);

/* Does nothing if the item is absent, as when a fork has emptied the registry. */
void registry_remove(struct registry *registry, const struct registered *item);

/* Keeps the chains short for one more item. A registry that has grown needs registry_deinit(). */
int registry_reserve(struct registry *registry);

/* Shows every item to `keeps`. An item for which that is false leaves, and `keeps` may free it. */
void registry_sweep(struct registry *registry, bool (*keeps)(void *item, void *arg), void *arg);

/* It does not free the items. */
void registry_deinit(struct registry *registry);

#endif
