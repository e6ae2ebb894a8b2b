/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/profile/table.h"

#include <string.h>

#define FIRST_CAPACITY 64
#define MAX_CAPACITY   (UINT32_C(1) << 30)

struct table_slot {
	uint32_t hash;
	uint32_t id; /* 0 if the slot is free */
};

void table_deinit(struct table *table)
{
	for (uint32_t id = 1; table->key_size == 0 && id <= table->count; id++)
		free(*(char **)table_item(table, id));
	free(table->items);
	free(table->slots);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

static uint32_t hash_key(const struct table *table, const unsigned char *key)
{
	size_t size = table->key_size != 0 ? table->key_size : strlen((const char *)key);
	uint64_t hash = 0;
	uint64_t word;
	for (; size >= sizeof(word); size -= sizeof(word), key += sizeof(word)) {
		memcpy(&word, key, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size > 0; size--)
		word = word << CHAR_BIT | *key++;
	return (uint32_t)mix(hash, word);
}

static bool has_key(const struct table *table, uint32_t id, const void *key)
{
	if (table->key_size == 0)
		return strcmp(table_string(table, id), key) == 0;
	return memcmp(table_item(table, id), key, table->key_size) == 0;
}

/* Returns the key's slot, or the free one that it would take. A NULL key matches no item. */
static struct table_slot *find_slot(const struct table *table, uint32_t hash, const void *key)
{
	uint32_t mask = 2 * table->capacity - 1;
	for (uint32_t i = hash;; i++) {
		struct table_slot *slot = &table->slots[i & mask];
		if (slot->id == 0 ||
		    (slot->hash == hash && key != NULL && has_key(table, slot->id, key)))
			return slot;
	}
}

static void grow(struct table *table)
{
	AUTO_FREE struct table_slot *old = table->slots;
	uint32_t old_count = 2 * table->capacity;
	if (table->capacity == MAX_CAPACITY)
		must(NULL);

	table->capacity = old != NULL ? 2 * table->capacity : FIRST_CAPACITY;
	table->items = must(reallocarray(table->items, table->capacity, table->item_size));
	table->slots = must(calloc(2 * (size_t)table->capacity, sizeof(*table->slots)));
	for (uint32_t i = 0; old != NULL && i < old_count; i++)
		if (old[i].id != 0)
			*find_slot(table, old[i].hash, NULL) = old[i];
}

uint32_t table_find(const struct table *table, const void *key)
{
	return table->count > 0 ? find_slot(table, hash_key(table, key), key)->id : 0;
}

uint32_t table_add(struct table *table, const void *key)
{
	if (table->count == table->capacity)
		grow(table);
	uint32_t hash = hash_key(table, key);
	struct table_slot *slot = find_slot(table, hash, key);
	if (slot->id != 0)
		return slot->id;

	*slot = (struct table_slot){ hash, ++table->count };
	void *item = memset(table_item(table, slot->id), 0, table->item_size);
	if (table->key_size != 0)
		memcpy(item, key, table->key_size);
	else
		*(char **)item = must(strdup(key));
	return slot->id;
}

uint32_t table_add_string(struct table *table, const char *text)
{
	return text != NULL && *text != '\0' ? table_add(table, text) : 0;
}
