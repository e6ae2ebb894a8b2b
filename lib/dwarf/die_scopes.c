/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die_scopes.h"

#include <string.h>

#include "base/error.h"
#include "dwarf/die_origin.h"

#define NO_PARENT SIZE_MAX

struct scope_node {
	size_t position;
	size_t parent;
};

static int add_node(void *arg, const struct die *die, size_t *parent)
{
	(void)arg;
	if (die_tag(die) == DW_TAG_lexical_block || die_tag(die) == DW_TAG_inlined_subroutine)
		return 0;

	const struct scope_node node = { die->position, *parent };
	*parent = die->unit->scopes.count;
	return VECTOR_PUSH(&die->unit->scopes, node);
}

/* After damage, the tree has what came before it. */
static int list_nodes(const struct die *die)
{
	const struct die root = die_root(die);
	int error = die_walk(&root, NO_PARENT, add_node, NULL);
	if (error == 0 || error == -ENOEXEC)
		return 0;
	die->unit->scopes.count = 0;
	return error;
}

static int compare_nodes(const void *a, const void *b)
{
	return COMPARE(((const struct scope_node *)a)->position,
		       ((const struct scope_node *)b)->position);
}

/* Returns NULL for a function, which does not qualify the names inside it. */
static const char *scope_name(struct unit *unit, const struct scope_node *node)
{
	struct die die;
	if (!die_at(unit, node->position, &die) || die_tag(&die) == DW_TAG_subprogram)
		return NULL;
	const char *name = die_names(&die).name;
	return name == NULL && die_tag(&die) == DW_TAG_namespace ? "(anonymous namespace)" : name;
}

/* Moves `*node` out to the nearest scope that has a name, and returns that name or NULL. */
static const char *next_scope(struct unit *unit, const struct scope_node **node)
{
	const char *name = NULL;
	while (name == NULL && *node != NULL && (*node)->parent != NO_PARENT) {
		*node = &unit->scopes.items[(*node)->parent];
		name = scope_name(unit, *node);
	}
	return name;
}

static char *put_before(char *start, const char *text)
{
	size_t length = strlen(text);
	/* NOLINTNEXTLINE(bugprone-not-null-terminated-result): the text after it is terminated */
	return memcpy(start - length, text, length);
}

int die_scopes_qualify(const struct die *declaration, const char *name, char **qualified)
{
	struct unit *unit = declaration->unit;
	int error = unit->scopes.count == 0 ? list_nodes(declaration) : 0;
	if (error < 0)
		return error;

	const struct scope_node key = { .position = declaration->position };
	const struct scope_node *function = VECTOR_SEARCH(&unit->scopes, &key, compare_nodes);
	const struct scope_node *node = function;
	size_t length = strlen(name);
	for (const char *scope; (scope = next_scope(unit, &node)) != NULL;)
		length += strlen(scope) + strlen("::");

	/* Unless a read has failed, the second pass finds the same names. */
	error = debug_data_check(&unit->file->data, 0);
	if (error < 0)
		return error;
	*qualified = calloc(1, length + 1);
	if (*qualified == NULL)
		return fail_memory();

	char *start = put_before(*qualified + length, name);
	node = function;
	for (const char *scope; (scope = next_scope(unit, &node)) != NULL;)
		start = put_before(put_before(start, "::"), scope);
	return 0;
}
