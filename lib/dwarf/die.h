/* SPDX-License-Identifier: BSD-2-Clause */
/* Helpers for debugging information entries (DIEs). Call them only under libdw_guarded(). */
#ifndef DWARF_DIE_H
#define DWARF_DIE_H

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/vector.h"

/* These read `attribute`, or `other` if the DIE lacks that. `other` may be 0. */
const char *die_string(Dwarf_Die *die, unsigned attribute, unsigned other);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, unsigned other, uint64_t otherwise);

/* Returns a cursor at an attribute's value. It has failed if that is not in the section `info`. */
struct cursor die_attribute_bytes(struct cursor info, const Dwarf_Attribute *attribute);

/* Moves to the DIE that an attribute refers to. Returns false, and stays, if it cannot. */
bool die_follow(Dwarf_Die *die, unsigned attribute);

enum inheritance {
	INHERITED,
	NOT_INHERITED,
	INHERITANCE_BROKEN /* a DIE that might have it cannot be read */
};

/* Moves to the DIE that has an attribute: this one, its abstract origin or its declaration. */
enum inheritance die_inherit(Dwarf_Die *die, unsigned attribute);

/*
 * A function's names. They are spread over a chain of DIEs that refer to each other: the one for
 * its code, its abstract definition, and its declaration.
 */
struct die_names {
	const char *name;    /* or NULL */
	const char *linkage; /* or NULL */
	Dwarf_Die declaration;
};

struct die_names die_names(Dwarf_Die *die);

struct die_level {
	Dwarf_Die die;
	size_t state;
};

/* The stack of die_walk(). The caller owns it, so that libdw_guarded()'s jump cannot leak it. */
struct die_stack {
	VECTOR(struct die_level) levels;
};

/*
 * `*state` starts as the visit of the DIE's parent left it, and is passed on to the DIE's children.
 * A result other than 0 ends the walk.
 */
typedef int die_visitor(void *arg, Dwarf_Die *die, int tag, size_t *state);

/* Visits, in order, the functions below `root` and the scopes that can hold some. */
int die_walk(struct die_stack *stack, Dwarf_Die *root, size_t state, die_visitor *visit, void *arg);

#endif
