/* SPDX-License-Identifier: BSD-2-Clause */
#include "api/prmaps.h"

#include "base/error.h"
#include "base/text.h"

#define BRANCH_BITS 2

/* Hashing the name is slow, and only needed once many files have been loaded at one place. */
#define NAME_LEVEL 8

/* A node of a trie: each level branches on the next bits of a record's hash. */
struct prmap_node {
	_Atomic(struct prmap_node *) children[1 << BRANCH_BITS];
	prmap_t map;
};

static void destroy(struct prmap_node *node)
{
	for (size_t i = 0; node != NULL && i < ARRAY_LEN(node->children); i++)
		destroy(node->children[i]);
	free(node);
}

void prmaps_deinit(struct prmaps *prmaps)
{
	destroy(prmaps->root);
}

/* A multiplicative hash, so the trie uses its high bits first. */
static uint64_t hash_place(const prmap_t *map)
{
	return (map->pr_vaddr + (map->pr_size >> 8) + map->pr_mflags) * 0x9e3779b97f4a7c15;
}

static bool are_equal(const prmap_t *a, const prmap_t *b)
{
	return a->pr_vaddr == b->pr_vaddr && a->pr_size == b->pr_size &&
	       a->pr_offset == b->pr_offset && a->pr_mflags == b->pr_mflags &&
	       strcmp(a->pr_mapname, b->pr_mapname) == 0;
}

/* Fills an empty place, unless another thread does so first. */
static int add(_Atomic(struct prmap_node *) *place, const prmap_t *map)
{
	struct prmap_node *node = calloc(1, sizeof(*node));
	if (node == NULL)
		return fail_memory();
	memcpy(&node->map, map, offsetof(prmap_t, pr_mapname) + strlen(map->pr_mapname) + 1);
	node->map.pr_mflags = map->pr_mflags;

	struct prmap_node *none = NULL;
	if (!atomic_compare_exchange_strong(place, &none, node))
		free(node);
	return 0;
}

int prmaps_intern(struct prmaps *prmaps, const prmap_t *wanted, prmap_t **kept)
{
	_Atomic(struct prmap_node *) *place = &prmaps->root;
	uint64_t hash = hash_place(wanted);
	for (unsigned level = 0;; level++, hash <<= BRANCH_BITS) {
		int error = *place == NULL ? add(place, wanted) : 0;
		if (error < 0)
			return error;

		struct prmap_node *node = *place;
		if (are_equal(&node->map, wanted)) {
			*kept = &node->map;
			return 0;
		}
		if (level == NAME_LEVEL)
			hash ^= text_hash(wanted->pr_mapname, strlen(wanted->pr_mapname));
		place = &node->children[hash >> (64 - BRANCH_BITS)];
	}
}

void prmap_describe_in(const struct module *module, const struct mapping *mapping, prmap_t *map)
{
	map->pr_vaddr = mapping->start;
	map->pr_size = mapping->end - mapping->start;
	map->pr_offset = module != NULL ? mapping->start - module->info.addr : 0;
	map->pr_mflags = mapping->flags;
	const char *path = mapping->inode != 0 ? mapping->path : "";
	text_copy(map->pr_mapname, sizeof(map->pr_mapname),
		  module != NULL ? module->info.path : path);
}

void prmap_describe(const struct layout *layout, const struct mapping *mapping, prmap_t *map)
{
	prmap_describe_in(layout_owner(layout, mapping), mapping, map);
}
