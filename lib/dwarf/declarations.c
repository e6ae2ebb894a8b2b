/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/declarations.h"

#include <string.h>

#include "base/error.h"
#include "dwarf/die_origin.h"
#include "dwarf/die_prototype.h"

/* Many declarations can share one long name. */
#define MAX_NAME 4096

void declarations_deinit(struct declarations *declarations)
{
	free(declarations->all.items);
	arena_deinit(&declarations->names);
	*declarations = (struct declarations){ 0 };
}

static int add_if_declaration(struct declarations *declarations, const struct die *die)
{
	if (die_tag(die) != DW_TAG_subprogram || !die_has(die, DW_AT_declaration) ||
	    !die_has(die, DW_AT_external))
		return 0;
	struct die_names names = die_names(die);
	const char *name = names.linkage ?: names.name;
	size_t length = name != NULL ? strnlen(name, MAX_NAME) : MAX_NAME;
	if (length == MAX_NAME || declarations->names.size > MAX_COPIED_NAMES)
		return 0;

	const struct declaration declaration = { arena_copy(&declarations->names, name, length),
						 die->unit->offset + die->position };
	return declaration.name != NULL ? VECTOR_PUSH(&declarations->all, declaration)
					: fail_memory();
}

static int add_unit(struct declarations *declarations, struct unit *unit)
{
	struct die die;
	int error = 0;
	for (bool found = unit_load(unit, &die) == 0 && die_child(&die, &die); found && error == 0;
	     found = die_next_sibling(&die))
		error = add_if_declaration(declarations, &die);
	unit_unload(unit);
	return debug_data_check(&unit->file->data, error);
}

static int compare_declarations(const void *a, const void *b)
{
	const struct declaration *left = a;
	const struct declaration *right = b;
	return strcmp(left->name, right->name) ?: COMPARE(left->die_offset, right->die_offset);
}

static int list_declarations(struct declarations *declarations, struct units *units)
{
	declarations_deinit(declarations);
	struct unit *unit;
	int error = 0;
	for (size_t i = 0; error == 0 && (unit = dwarf_file_unit(&units->main, i)) != NULL; i++)
		error = add_unit(declarations, unit);
	error = debug_data_check(&units->main.data, error);
	if (error < 0)
		return error;
	VECTOR_SORT(&declarations->all, compare_declarations);
	declarations->generation = units->generation;
	return 0;
}

static bool read_declaration(struct dwarf_file *file, uint64_t offset, struct prototype *prototype)
{
	struct unit *unit = dwarf_file_unit_at(file, offset);
	struct die die;
	bool found = unit_load(unit, &die) == 0 && die_at(unit, offset - unit->offset, &die) &&
		     die_declared_prototype(image_arch(file->data.image), &die, prototype);
	unit_unload(unit);
	return found;
}

int declarations_find(struct declarations *declarations, struct units *units, const char *name,
		      struct prototype *prototype)
{
	int error = declarations->generation != units->generation
			    ? list_declarations(declarations, units)
			    : 0;
	if (error < 0)
		return error;

	const struct declaration *all = declarations->all.items;
	bool found = false;
	for (size_t i = VECTOR_BOUNDARY(&declarations->all, each, strcmp(each->name, name) < 0);
	     !found && i < declarations->all.count && strcmp(all[i].name, name) == 0; i++)
		found = read_declaration(&units->main, all[i].die_offset, prototype);
	return debug_data_check(&units->main.data, found ? 0 : -ENOENT);
}
