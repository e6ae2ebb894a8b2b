/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the namespaces and classes around a function. A DIE has no link to its parent, so the first
 * lookup in a unit walks the whole unit, which keeps the tree while it is loaded.
 */
#ifndef DWARF_DIE_SCOPES_H
#define DWARF_DIE_SCOPES_H

#include "dwarf/die.h"

/* Gives "ns::type::name" as a heap string, for the function that `declaration` declares. */
int die_scopes_qualify(const struct die *declaration, const char *name, char **qualified);

#endif
