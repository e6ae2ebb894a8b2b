/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Before it prints a C++ pack expansion, libiberty searches the whole tree below it. Substitutions
 * can make that take years, with no output for our limit to count.
 */
#ifndef OBJECT_DEMANGLE_PACKS_H
#define OBJECT_DEMANGLE_PACKS_H

/* Gives 1 for such a name, 0 or -ENOMEM. It needs as much stack as demangling does. */
int demangle_packs_too_large(const char *name, int options);

#endif
