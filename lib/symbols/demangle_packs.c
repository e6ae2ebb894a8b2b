/* SPDX-License-Identifier: BSD-2-Clause */
#include "symbols/demangle_packs.h"

#include <libiberty/demangle.h>
#include <string.h>

#include "base/error.h"
#include "base/macros.h"

/* Each substitution can at most double a name, so this few are harmless. */
#define FEW_SUBSTITUTIONS 12

/* More tree nodes than any name has whose demangled form is within our size limit. */
#define MAX_STEPS (4 * MIB)

/* A parsed name. Substitutions share its parts, so it can be far larger as a tree. */
struct parse {
	void *parts;
	size_t size;
	size_t steps;
	bool sizeof_in_lambda;
};

static bool is_part(const struct parse *parse, const void *pointer)
{
	return (uintptr_t)pointer - (uintptr_t)parse->parts < parse->size;
}

/* Stores the first child, or NULL, and returns the second. */
static const struct demangle_component *children_of(const struct parse *parse,
						    const struct demangle_component *part,
						    const struct demangle_component **first)
{
	*first = NULL;
	switch (part->type) {
	case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
	case DEMANGLE_COMPONENT_FUNCTION_PARAM:
	case DEMANGLE_COMPONENT_UNNAMED_TYPE:
	case DEMANGLE_COMPONENT_FIXED_TYPE:
	case DEMANGLE_COMPONENT_CHARACTER:
	case DEMANGLE_COMPONENT_NUMBER:
		return NULL;
	case DEMANGLE_COMPONENT_CTOR:
		return part->u.s_ctor.name;
	case DEMANGLE_COMPONENT_DTOR:
		return part->u.s_dtor.name;
	case DEMANGLE_COMPONENT_EXTENDED_OPERATOR:
		return part->u.s_extended_operator.name;
	case DEMANGLE_COMPONENT_LAMBDA:
	case DEMANGLE_COMPONENT_DEFAULT_ARG:
		return part->u.s_unary_num.sub;
	default:
		/* The other leaves start with a pointer into the name, or into a table. */
		if (part->u.s_binary.left != NULL && !is_part(parse, part->u.s_binary.left))
			return NULL;
		*first = part->u.s_binary.left;
		return part->u.s_binary.right;
	}
}

static void note_sizeof(const char *piece, size_t length, void *found)
{
	*(bool *)found |= memmem(piece, length, "sizeof...", strlen("sizeof...")) != NULL;
}

/* libiberty's table of operators is private, so recognize `sizeof...` by printing it. */
static bool is_pack_size(const struct demangle_component *part)
{
	struct demangle_component copy = *part;
	bool found = false;
	if (part->type == DEMANGLE_COMPONENT_OPERATOR)
		cplus_demangle_print_callback(0, &copy, note_sizeof, &found);
	return found;
}

static void inspect(struct parse *parse, const struct demangle_component *part, bool in_lambda)
{
	while (part != NULL && is_part(parse, part) && ++parse->steps <= MAX_STEPS) {
		in_lambda |= part->type == DEMANGLE_COMPONENT_LAMBDA;
		parse->sizeof_in_lambda |= in_lambda && is_pack_size(part);

		const struct demangle_component *first;
		part = children_of(parse, part, &first);
		inspect(parse, first, in_lambda);
	}
}

/* A quick test on the mangled text, which spares most names the parsing. */
static bool is_suspect(const char *name)
{
	bool measures = strstr(name, "sP") != NULL || strstr(name, "sZ") != NULL;
	if (measures && strstr(name, "Ul") != NULL)
		return true;

	size_t substitutions = 0;
	for (const char *at = name; *at != '\0'; at++)
		substitutions += *at == 'S';
	return substitutions > FEW_SUBSTITUTIONS &&
	       (measures || strstr(name, "Dp") != NULL || strstr(name, "sp") != NULL);
}

int demangle_packs_unsafe(const char *name, int options)
{
	if (name[1] != 'Z' || !is_suspect(name))
		return 0;

	errno = 0;
	/* libiberty allocates two parts for each byte of the name. */
	struct parse parse = { .size = 2 * strlen(name) * sizeof(struct demangle_component) };
	const struct demangle_component *root =
		cplus_demangle_v3_components(name, options, &parse.parts);
	if (root == NULL)
		return errno == ENOMEM ? fail_memory() : 0;

	inspect(&parse, root, false);
	free(parse.parts);
	return parse.steps > MAX_STEPS || parse.sizeof_in_lambda;
}
