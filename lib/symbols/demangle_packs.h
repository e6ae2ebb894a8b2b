/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * C++ names whose parameter packs libiberty cannot be trusted with. To find a pack it searches the
 * whole tree below an expansion. Substitutions can make that take years, with no output for our
 * limit to count; and for `sizeof...` among a lambda's parameters, version 2.40 follows NULL.
 */
#ifndef SYMBOLS_DEMANGLE_PACKS_H
#define SYMBOLS_DEMANGLE_PACKS_H

/* Gives 1 for such a name, 0 or -ENOMEM. It needs as much stack as demangling does. */
int demangle_packs_unsafe(const char *name, int options);

#endif
