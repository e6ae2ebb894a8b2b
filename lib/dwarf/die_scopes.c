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

/* Puts `scope` before `*name`, a heap string. */
static int prepend(char **name, const char *scope)
{
	char *longer = malloc(strlen(scope) + strlen("::") + strlen(*name) + 1);
	if (longer == NULL)
		return fail_memory();
	stpcpy(stpcpy(stpcpy(longer, scope), "::"), *name);
	free(*name);
	*name = longer;
	return 0;
}

int die_scopes_qualify(const struct die *declaration, const char *name, char **qualified)
{
	struct unit *unit = declaration->unit;
	AUTO_FREE char *text = strdup(name);
	if (text == NULL)
		return fail_memory();
	int error = unit->scopes.count == 0 ? list_nodes(declaration) : 0;

	const struct scope_node key = { .position = declaration->position };
	const struct scope_node *node = VECTOR_SEARCH(&unit->scopes, &key, compare_nodes);
	while (error == 0 && node != NULL && node->parent != NO_PARENT) {
		node = &unit->scopes.items[node->parent];
		const char *scope = scope_name(unit, node);
		error = scope != NULL ? prepend(&text, scope) : 0;
	}
	if (error == 0)
		*qualified = TAKE(text);
	return error;
}
