/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Detects C++ names whose parameter packs would hang or crash libiberty. To find a pack, libiberty
 * searches the whole tree below an expansion. Substitutions can make that take years, with no
 * output for our size limit to catch. And version 2.40 dereferences NULL for `sizeof...` among a
 * lambda's parameters.
 */
#ifndef SYMBOLS_DEMANGLE_PACKS_H
#define SYMBOLS_DEMANGLE_PACKS_H

/* Returns 1 if the name is unsafe, 0 if not, or -ENOMEM. It needs as much stack as demangle(). */
int demangle_packs_unsafe(const char *name, int options);

#endif
