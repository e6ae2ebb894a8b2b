/* SPDX-License-Identifier: BSD-2-Clause */
/* The tree is a treap: ordered by address, and a heap by a random priority, which balances it. */
#include "target/recorded/map_tree.h"

#include <stdatomic.h>

#include "base/error.h"
#include "base/text.h"

struct map_tree {
	struct recorded_mapping mapping;
	struct map_tree *lower;
	struct map_tree *higher;
	uint64_t priority;
	uint64_t serial;
	size_t refs;
};

struct map_tree *map_tree_hold(struct map_tree *tree)
{
	if (tree != NULL)
		tree->refs++;
	return tree;
}

void map_tree_release(struct map_tree *tree)
{
	if (tree == NULL || --tree->refs > 0)
		return;
	map_tree_release(tree->lower);
	map_tree_release(tree->higher);
	recorded_file_release(tree->mapping.file);
	free(tree);
}

uint64_t map_tree_serial(const struct map_tree *tree)
{
	return tree != NULL ? tree->serial : 0;
}

const struct recorded_mapping *map_tree_from(const struct map_tree *tree, uint64_t addr)
{
	const struct recorded_mapping *found = NULL;
	while (tree != NULL) {
		bool ends_above = tree->mapping.end > addr;
		if (ends_above)
			found = &tree->mapping;
		tree = ends_above ? tree->lower : tree->higher;
	}
	return found;
}

/*
 * Takes the references to the two subtrees. If memory is short it sets `*error`, and the tree that
 * the callers go on to build is only good for releasing.
 */
static struct map_tree *make_node(const struct recorded_mapping *mapping, struct map_tree *lower,
				  struct map_tree *higher, int *error)
{
	static _Atomic uint64_t last_serial;

	struct map_tree *node = malloc(sizeof(*node));
	if (node == NULL) {
		map_tree_release(lower);
		map_tree_release(higher);
		*error = fail_memory();
		return NULL;
	}

	/* The address of a static variable keeps a target from choosing the tree's shape. */
	uint64_t salted = mapping->start ^ (uintptr_t)&last_serial;
	*node = (struct map_tree){ .mapping = *mapping,
				   .lower = lower,
				   .higher = higher,
				   .priority = text_hash(&salted, sizeof(salted)),
				   .serial = ++last_serial,
				   .refs = 1 };
	recorded_file_hold(mapping->file);
	return node;
}

/* Returns the mappings that end at or below `addr`. */
static struct map_tree *part_below(const struct map_tree *tree, uint64_t addr, int *error)
{
	if (tree == NULL)
		return NULL;
	if (tree->mapping.end > addr)
		return part_below(tree->lower, addr, error);
	return make_node(&tree->mapping, map_tree_hold(tree->lower),
			 part_below(tree->higher, addr, error), error);
}

/* Returns the mappings that start at or above `addr`. */
static struct map_tree *part_above(const struct map_tree *tree, uint64_t addr, int *error)
{
	if (tree == NULL)
		return NULL;
	if (tree->mapping.start < addr)
		return part_above(tree->higher, addr, error);
	return make_node(&tree->mapping, part_above(tree->lower, addr, error),
			 map_tree_hold(tree->higher), error);
}

/*
 * Takes two trees, one wholly below the other, and returns them as one. It changes the nodes along
 * the edges that face each other, which must not be shared. part_below() and part_above() have just
 * made those.
 */
static struct map_tree *join(struct map_tree *lower, struct map_tree *higher)
{
	if (lower == NULL || higher == NULL)
		return lower != NULL ? lower : higher;
	if (lower->priority > higher->priority) {
		lower->higher = join(lower->higher, higher);
		return lower;
	}
	higher->lower = join(lower, higher->lower);
	return higher;
}

/* Returns the part of a mapping within a range as a tree, which is empty if there is none. */
static struct map_tree *piece_of(const struct recorded_mapping *mapping, uint64_t start,
				 uint64_t end, int *error)
{
	if (mapping == NULL || MAX(start, mapping->start) >= MIN(end, mapping->end))
		return NULL;
	struct recorded_mapping piece = *mapping;
	piece.start = MAX(start, mapping->start);
	piece.end = MIN(end, mapping->end);
	piece.file_offset += piece.start - mapping->start;
	return make_node(&piece, NULL, NULL, error);
}

/* A JIT compiler calls mprotect() on its code all the time, and each call is an event. */
static bool says_nothing_new(const struct recorded_mapping *old, const struct recorded_mapping *new)
{
	return old != NULL && old->start <= new->start && old->end >= new->end &&
	       old->file == new->file && old->flags == new->flags &&
	       (new->file->is_anonymous ||
		old->file_offset - old->start == new->file_offset - new->start);
}

int map_tree_with(struct map_tree *tree, const struct recorded_mapping *mapping,
		  struct map_tree **result)
{
	const struct recorded_mapping *first = map_tree_from(tree, mapping->start);
	const struct recorded_mapping *last = map_tree_from(tree, mapping->end);
	if (says_nothing_new(first, mapping)) {
		*result = map_tree_hold(tree);
		return 0;
	}

	int error = 0;
	struct map_tree *made = part_below(tree, mapping->start, &error);
	made = join(made, piece_of(first, 0, mapping->start, &error));
	made = join(made, make_node(mapping, NULL, NULL, &error));
	if (last != NULL && last->start < mapping->end)
		made = join(made, piece_of(last, mapping->end, UINT64_MAX, &error));
	made = join(made, part_above(tree, mapping->end, &error));
	if (error < 0)
		map_tree_release(made);
	else
		*result = made;
	return error;
}
