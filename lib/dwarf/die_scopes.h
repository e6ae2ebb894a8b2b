/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The namespaces and classes around functions. A DIE does not know its parent, so the first
 * question about a unit walks all of it. It runs under libdw_guarded(). All zeroes is empty.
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

/* Leaves it empty. Once a session that it was asked about has ended, it must be emptied. */
void die_scopes_deinit(struct die_scopes *scopes);

#endif
