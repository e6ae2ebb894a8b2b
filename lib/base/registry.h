/* SPDX-License-Identifier: BSD-2-Clause */
/* A hash set of things that carry their own link, so that adding cannot fail. The owner locks. */
#ifndef BASE_REGISTRY_H
#define BASE_REGISTRY_H

#include <stdint.h>

#define REGISTRY_CHAINS 1024

struct registry_key {
	uint64_t words[4];
};

/* The first member of whatever is registered. */
struct registered {
	struct registry_key key;
	struct registered *next;
};

/* All zeroes is empty. */
struct registry {
	struct registered *chains[REGISTRY_CHAINS];
};

/* Returns NULL if there is none. */
void *registry_find(struct registry *registry, const struct registry_key *key);
void registry_add(struct registry *registry, struct registered *item);

/* A fork may have emptied the registry since the item was added. */
void registry_remove(struct registry *registry, const struct registered *item);

#endif
