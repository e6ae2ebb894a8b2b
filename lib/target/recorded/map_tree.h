/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The mappings of a process at one moment, as a search tree that never changes. A new mapping gives
 * a new tree, which shares all but O(log n) nodes with the old. So every past moment stays at hand,
 * and a fork takes one reference. NULL is the empty tree.
 */
#ifndef TARGET_RECORDED_MAP_TREE_H
#define TARGET_RECORDED_MAP_TREE_H

#include "target/recorded/files.h"

struct recorded_mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset;
	struct recorded_file *file; /* anonymous memory has one too, for its name */
	uint8_t flags;		    /* MA_* */
	pid_t mapped_by;	    /* 0 if that is not known */
};

struct map_tree;

/* Gives a reference to `tree` with `mapping` in place of whatever lay at its addresses. */
int map_tree_with(struct map_tree *tree, const struct recorded_mapping *mapping,
		  struct map_tree **result);

struct map_tree *map_tree_hold(struct map_tree *tree);
void map_tree_release(struct map_tree *tree);

/* Returns a number that no tree with other mappings has had in this host process. */
uint64_t map_tree_serial(const struct map_tree *tree);

/* Returns the first mapping that ends above `addr`, or NULL. */
const struct recorded_mapping *map_tree_from(const struct map_tree *tree, uint64_t addr);

/* Runs a pointer named `mapping` over the tree, in order of address. */
#define MAP_TREE_FOR(mapping, tree)                                                                \
	for (const struct recorded_mapping *(mapping) = map_tree_from(tree, 0); (mapping) != NULL; \
	     (mapping) = map_tree_from(tree, (mapping)->end))

#endif
