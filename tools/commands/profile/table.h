/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A set of items, in which each gets a small number, its id, in the order of adding. Ids start at
 * 1, so 0 can stand for none. A profile is a few such tables, whose items refer to others by id.
 */
#ifndef TOOLS_PROFILE_TABLE_H
#define TOOLS_PROFILE_TABLE_H

#include "common/tool.h"

struct table {
	size_t item_size;
	size_t key_size; /* an item starts with its key, which has no padding; 0 for strings */
	uint32_t count;	 /* and so the last id */
	unsigned char *items;
	struct table_slot *slots;
	uint32_t capacity; /* of `items`; there are twice as many slots */
};

#define TABLE_OF(type)	 ((struct table){ sizeof(type), sizeof(((type *)0)->key), 0, 0, 0, 0 })
#define TABLE_OF_STRINGS ((struct table){ .item_size = sizeof(char *) })

void table_deinit(struct table *table);

/* Returns the id of the item with this key, or 0. */
uint32_t table_find(const struct table *table, const void *key);

/* The same, but adds the item if it is missing, with zeroes after its key. Items may then move. */
uint32_t table_add(struct table *table, const void *key);

static inline void *table_item(const struct table *table, uint32_t id)
{
	return table->items + (id - 1) * table->item_size;
}

/* A table of strings keeps copies, which never move. NULL and "" have the id 0. */
uint32_t table_add_string(struct table *table, const char *text);

static inline const char *table_string(const struct table *table, uint32_t id)
{
	return id != 0 ? *(char **)table_item(table, id) : "";
}

#endif
