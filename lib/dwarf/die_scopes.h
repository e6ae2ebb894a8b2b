/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the namespaces and classes around a function. A DIE has no link to its parent, so the first
 * lookup in a unit walks the whole unit and caches its tree. Call it only under libdw_guarded(). A
 * zeroed structure is empty.
 */
#ifndef DWARF_DIE_SCOPES_H
#define DWARF_DIE_SCOPES_H

#include "dwarf/die.h"

struct die_scopes {
	void *units; /* those that were walked, by tsearch() */
	struct die_stack stack;
};

/* Gives "ns::type::name" as a heap string, for the function that `declaration` declares. */
int die_scopes_qualify(struct die_scopes *scopes, Dwarf_Die *declaration, const char *name,
		       char **qualified);

/* Empties the cache. It points into libdw's data, so call this whenever a session ends. */
void die_scopes_deinit(struct die_scopes *scopes);

#endif
