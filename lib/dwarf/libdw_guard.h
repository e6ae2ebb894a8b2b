/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When libdw runs out of memory, it calls a handler that must not return. Its default handler exits
 * the process. Ours makes a longjmp() back to libdw_guarded().
 */
#ifndef DWARF_LIBDW_GUARD_H
#define DWARF_LIBDW_GUARD_H

#include <elfutils/libdw.h>

/* Sets our handler. From then on, `dwarf` may be read only under libdw_guarded(). */
void libdw_guard(Dwarf *dwarf);

/*
 * Returns the result of `run`, or -ENOMEM if libdw ran out of memory meanwhile. After that, the
 * session that it was reading must be ended. The longjmp() skips cleanup attributes, so whatever
 * `run` owns while it calls libdw must be reachable from `arg`.
 */
int libdw_guarded(int (*run)(void *arg), void *arg);

#endif
