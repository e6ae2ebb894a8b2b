/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/declarations.h"

#include <string.h>

#include "dwarf/die_prototype.h"

/* Many declarations can share one long name. */
#define MAX_NAME 4096

struct search {
	struct declarations *declarations;
	struct units *units;
	const char *name;
	struct prototype *prototype;
};

static int add_if_declaration(struct declarations *declarations, Dwarf_Die *die)
{
	if (dwarf_tag(die) != DW_TAG_subprogram || !dwarf_hasattr(die, DW_AT_declaration) ||
	    !dwarf_hasattr(die, DW_AT_external))
		return 0;
	struct die_names names = die_names(die);
	const char *name = names.linkage ?: names.name;
	if (name == NULL || strnlen(name, MAX_NAME) == MAX_NAME)
		return 0;
	return VECTOR_PUSH(&declarations->all, (struct declaration){ name, dwarf_dieoffset(die) });
}

static int compare_declarations(const void *a, const void *b)
{
	const struct declaration *left = a;
	const struct declaration *right = b;
	return strcmp(left->name, right->name) ?: COMPARE(left->die_offset, right->die_offset);
}

static int list_declarations(void *arg)
{
	const struct search *search = arg;
	struct declarations *declarations = search->declarations;
	declarations->all.count = 0;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	int error = 0;
	while (error == 0 && dwarf_get_units(search->units->main.dwarf, unit, &unit, NULL, NULL,
					     &die, NULL) == 0) {
		/* libdw clears the DIE of a unit whose version it does not know. */
		for (int end = die.addr != NULL ? dwarf_child(&die, &die) : 1;
		     end == 0 && error == 0; end = dwarf_siblingof(&die, &die))
			error = add_if_declaration(declarations, &die);
	}
	VECTOR_SORT(&declarations->all, compare_declarations);
	return error;
}

static int read_declaration(void *arg)
{
	const struct search *search = arg;
	const struct declarations *declarations = search->declarations;
	size_t i = VECTOR_BOUNDARY(&declarations->all, each, strcmp(each->name, search->name) < 0);
	for (; i < declarations->all.count; i++) {
		const struct declaration *declaration = &declarations->all.items[i];
		Dwarf_Die die;
		if (strcmp(declaration->name, search->name) != 0)
			break;
		if (dwarf_offdie(search->units->main.dwarf, declaration->die_offset, &die) !=
			    NULL &&
		    die_declared_prototype(image_arch(search->units->image), &die,
					   search->prototype))
			return 0;
	}
	return -ENOENT;
}

int declarations_find(struct declarations *declarations, struct units *units, const char *name,
		      struct prototype *prototype)
{
	struct search search = { declarations, units, name, prototype };
	if (declarations->generation != units->generation) {
		int error = units_guarded(units, list_declarations, &search);
		if (error < 0)
			return error;
		declarations->generation = units->generation;
	}
	return units_guarded(units, read_declaration, &search);
}
