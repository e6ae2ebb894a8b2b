/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die_scopes.h"

#include <search.h>
#include <string.h>

#include "base/error.h"

#define NO_PARENT SIZE_MAX

struct node {
	Dwarf_Off offset;
	const char *name; /* NULL for a function, which does not qualify the names inside it */
	size_t parent;
};

struct scope_tree {
	const Dwarf_CU *unit;
	VECTOR(struct node) nodes; /* by offset */
};

static int add_node(void *arg, Dwarf_Die *die, int tag, size_t *parent)
{
	struct scope_tree *tree = arg;
	if (tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine)
		return 0;

	struct node node = { .offset = dwarf_dieoffset(die), .parent = *parent };
	if (tag != DW_TAG_subprogram)
		node.name = die_names(die).name;
	if (tag == DW_TAG_namespace && node.name == NULL)
		node.name = "(anonymous namespace)";
	*parent = tree->nodes.count;
	return VECTOR_PUSH(&tree->nodes, node);
}

static int compare_trees(const void *a, const void *b)
{
	return COMPARE((uintptr_t)((const struct scope_tree *)a)->unit,
		       (uintptr_t)((const struct scope_tree *)b)->unit);
}

static int get_tree(struct die_scopes *scopes, Dwarf_Die *die, struct scope_tree **tree)
{
	const struct scope_tree key = { .unit = die->cu };
	struct scope_tree **known = tfind(&key, &scopes->units, compare_trees);
	if (known != NULL) {
		*tree = *known;
		return 0;
	}

	*tree = malloc(sizeof(**tree));
	if (*tree == NULL)
		return fail_memory();
	**tree = key;
	if (tsearch(*tree, &scopes->units, compare_trees) == NULL) {
		free(*tree);
		return fail_memory();
	}

	Dwarf_Die root;
	if (dwarf_diecu(die, &root, NULL, NULL) == NULL)
		return 0;
	return die_walk(&scopes->stack, &root, NO_PARENT, add_node, *tree);
}

static int compare_nodes(const void *a, const void *b)
{
	return COMPARE(((const struct node *)a)->offset, ((const struct node *)b)->offset);
}

/* Returns the nearest named scope around a node, or NULL. */
static const struct node *scope_around(const struct scope_tree *tree, const struct node *node)
{
	while (node != NULL && node->parent != NO_PARENT) {
		node = &tree->nodes.items[node->parent];
		if (node->name != NULL)
			return node;
	}
	return NULL;
}

static char *put_before(char *start, const char *text)
{
	size_t length = strlen(text);
	/* NOLINTNEXTLINE(bugprone-not-null-terminated-result): the text after it is terminated */
	return memcpy(start - length, text, length);
}

int die_scopes_qualify(struct die_scopes *scopes, Dwarf_Die *declaration, const char *name,
		       char **qualified)
{
	struct scope_tree *tree;
	int error = get_tree(scopes, declaration, &tree);
	if (error < 0)
		return error;

	const struct node key = { .offset = dwarf_dieoffset(declaration) };
	const struct node *function = VECTOR_SEARCH(&tree->nodes, &key, compare_nodes);

	size_t length = strlen(name);
	for (const struct node *scope = function; (scope = scope_around(tree, scope)) != NULL;)
		length += strlen(scope->name) + strlen("::");
	*qualified = calloc(1, length + 1);
	if (*qualified == NULL)
		return fail_memory();

	char *start = put_before(*qualified + length, name);
	for (const struct node *scope = function; (scope = scope_around(tree, scope)) != NULL;)
		start = put_before(put_before(start, "::"), scope->name);
	return 0;
}

static void destroy_tree(void *data)
{
	struct scope_tree *tree = data;
	free(tree->nodes.items);
	free(tree);
}

void die_scopes_deinit(struct die_scopes *scopes)
{
	tdestroy(scopes->units, destroy_tree);
	free(scopes->stack.levels.items);
	*scopes = (struct die_scopes){ 0 };
}
