/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/die.h"

#include "base/error.h"

#define MAX_REFERENCES 16
#define MAX_DEPTH      2048

static Dwarf_Attribute *either(Dwarf_Die *die, unsigned attribute, unsigned other,
			       Dwarf_Attribute *found)
{
	if (dwarf_attr(die, attribute, found) != NULL)
		return found;
	return other != 0 ? dwarf_attr(die, other, found) : NULL;
}

const char *die_string(Dwarf_Die *die, unsigned attribute, unsigned other)
{
	Dwarf_Attribute found;
	return dwarf_formstring(either(die, attribute, other, &found));
}

uint64_t die_number(Dwarf_Die *die, unsigned attribute, unsigned other, uint64_t otherwise)
{
	Dwarf_Attribute found;
	Dwarf_Word number;
	if (dwarf_formudata(either(die, attribute, other, &found), &number) != 0)
		return otherwise;
	return number;
}

bool die_follow(Dwarf_Die *die, unsigned attribute)
{
	Dwarf_Attribute reference;
	if (dwarf_attr(die, attribute, &reference) == NULL)
		return false;

	/* These lead into a .debug_sup file, but libdw would take the offset in this one. */
	if (reference.form == DW_FORM_ref_sup4 || reference.form == DW_FORM_ref_sup8)
		return false;

	Dwarf_Die target;
	if (dwarf_formref_die(&reference, &target) == NULL)
		return false;
	*die = target;
	return true;
}

static bool follow_reference(Dwarf_Die *die)
{
	return die_follow(die, DW_AT_abstract_origin) || die_follow(die, DW_AT_specification);
}

enum inheritance die_inherit(Dwarf_Die *die, unsigned attribute)
{
	for (unsigned followed = 0; followed < MAX_REFERENCES; followed++) {
		if (dwarf_hasattr(die, attribute))
			return INHERITED;
		if (!dwarf_hasattr(die, DW_AT_abstract_origin) &&
		    !dwarf_hasattr(die, DW_AT_specification))
			return NOT_INHERITED;
		if (!follow_reference(die))
			break;
	}
	return INHERITANCE_BROKEN;
}

struct cursor die_attribute_bytes(struct cursor info, const Dwarf_Attribute *attribute)
{
	cursor_seek(&info, (uintptr_t)attribute->valp - (uintptr_t)info.bytes);
	return info;
}

struct die_names die_names(Dwarf_Die *die)
{
	struct die_names names = { .declaration = *die };
	Dwarf_Die *link = &names.declaration;
	unsigned followed = 0;
	do {
		if (names.name == NULL)
			names.name = die_string(link, DW_AT_name, 0);
		if (names.linkage == NULL)
			names.linkage =
				die_string(link, DW_AT_linkage_name, DW_AT_MIPS_linkage_name);
	} while (followed++ < MAX_REFERENCES && follow_reference(link));
	return names;
}

static bool can_hold_functions(int tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
		return true;
	default:
		return false;
	}
}

/* Pushes the first child of `parent`. Returns 1, 0 if it has none, or a negative errno. */
static int descend(struct die_stack *stack, Dwarf_Die *parent, size_t state)
{
	struct die_level child = { .state = state };
	if (dwarf_child(parent, &child.die) != 0)
		return 0;
	if (stack->levels.count == MAX_DEPTH)
		return fail(ENOEXEC, "its DWARF nests too deeply");
	int error = VECTOR_PUSH(&stack->levels, child);
	return error < 0 ? error : 1;
}

static void advance(struct die_stack *stack)
{
	for (; stack->levels.count > 0; stack->levels.count--) {
		Dwarf_Die *die = &stack->levels.items[stack->levels.count - 1].die;
		if (dwarf_siblingof(die, die) == 0)
			return;
	}
}

int die_walk(struct die_stack *stack, Dwarf_Die *root, size_t state, die_visitor *visit, void *arg)
{
	stack->levels.count = 0;
	Dwarf_Off previous = 0;
	int result = descend(stack, root, state);

	while (result >= 0 && stack->levels.count > 0) {
		struct die_level level = stack->levels.items[stack->levels.count - 1];
		if (dwarf_dieoffset(&level.die) <= previous)
			return fail(ENOEXEC, "its DWARF leads backwards");
		previous = dwarf_dieoffset(&level.die);

		int tag = dwarf_tag(&level.die);
		result = 0;
		if (can_hold_functions(tag)) {
			result = visit(arg, &level.die, tag, &level.state);
			if (result != 0)
				return result;
			result = descend(stack, &level.die, level.state);
		}
		if (result == 0)
			advance(stack);
	}
	return MIN(result, 0);
}
