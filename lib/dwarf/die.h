/* SPDX-License-Identifier: BSD-2-Clause */
/* Reading libdw's debugging entries (DIEs). All of it runs under libdw_guarded(). */
#ifndef DWARF_DIE_H
#define DWARF_DIE_H

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/vector.h"

/* Each takes the first of two attributes that the DIE has; the second may be 0. */
const char *die_string(Dwarf_Die *die, unsigned attribute, unsigned other);
uint64_t die_number(Dwarf_Die *die, unsigned attribute, unsigned other, uint64_t otherwise);

/* A function's names lie along a chain: from its code, to its definition, to its declaration. */
struct die_names {
	const char *name;    /* or NULL */
	const char *linkage; /* or NULL */
	Dwarf_Die declaration;
};

struct die_names die_names(Dwarf_Die *die);

struct die_level {
	Dwarf_Die die;
	size_t mark;
};

/* The stack of a walk. It is the caller's, so that a jump to the guard does not leak it. */
struct die_stack {
	VECTOR(struct die_level) levels;
};

/* `*mark` comes as the parent's visit left it, and goes to the children. Not 0 ends the walk. */
typedef int die_visitor(void *arg, Dwarf_Die *die, int tag, size_t *mark);

/* Visits, in order, the functions below `root` and the scopes that can hold some. */
int die_walk(struct die_stack *stack, Dwarf_Die *root, size_t mark, die_visitor *visit, void *arg);

#endif
