/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An intrusive hash set: each item embeds its link, so adding allocates nothing and cannot fail. It
 * has no lock: its owner serializes access.
 */
#ifndef BASE_REGISTRY_H
#define BASE_REGISTRY_H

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
	struct registered *chains[REGISTRY_CHAINS];
};

/* Returns the item with this key, or NULL. */
void *registry_find(struct registry *registry, const struct registry_key *key);
void registry_add(struct registry *registry, struct registered *item);

/* Does nothing if the item is absent, as when a fork has emptied the registry. */
void registry_remove(struct registry *registry, const struct registered *item);

#endif
