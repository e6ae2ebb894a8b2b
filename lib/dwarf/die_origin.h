/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What is known of a function is spread over a chain of DIEs that refer to each other: the one for
 * its code, its abstract definition, and its declaration.
 */
#ifndef DWARF_DIE_ORIGIN_H
#define DWARF_DIE_ORIGIN_H

#include "dwarf/die.h"

enum inheritance {
	INHERITED,
	NOT_INHERITED,
	INHERITANCE_BROKEN /* a DIE that might have it cannot be read */
};

/* Moves to the first DIE of the chain that has an attribute. */
enum inheritance die_inherit(struct die *die, unsigned name);

static inline bool die_inherits(struct die die, unsigned name)
{
	return die_inherit(&die, name) == INHERITED;
}

struct die_names {
	const char *name;    /* or NULL */
	const char *linkage; /* or NULL */
	struct die declaration;
};

struct die_names die_names(const struct die *die);

#endif
