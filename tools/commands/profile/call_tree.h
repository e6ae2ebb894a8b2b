/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A profile's stacks as one tree of names: the threads' names, then the functions from the
 * outermost in, inlined ones among them. Stacks that differ only in addresses or ids are one path.
 */
#ifndef TOOLS_PROFILE_CALL_TREE_H
#define TOOLS_PROFILE_CALL_TREE_H

#include "commands/profile/profile.h"

#define CALL_TREE_ROOT 1

struct call {
	struct {
		uint32_t parent;
		uint32_t name;
		uint32_t is_kernel;
	} key;
	enum code_kind kind;
	uint32_t object_name; /* 0 if there is none, or more than one */
	bool is_inlined;      /* in every sample */
	uint32_t depth;	      /* 0 for the root */
	uint32_t first_child; /* children are in the order of their names */
	uint32_t next_sibling;
	uint64_t self;
	uint64_t total;
};

/* `tree` becomes a table of struct call, for table_deinit(). */
void call_tree_init(struct table *tree, const struct profile *profile);

static inline struct call *call_at(const struct table *tree, uint32_t id)
{
	return table_item(tree, id);
}

/* Steps through the tree from the root, each call before its children. Returns 0 at the end. */
uint32_t call_tree_next(const struct table *tree, uint32_t id);

#endif
