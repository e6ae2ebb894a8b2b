/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * When libdw runs out of memory it calls a handler that may not return, and its own handler ends
 * the process. Ours jumps back to the guard.
 */
#ifndef DWARF_LIBDW_GUARD_H
#define DWARF_LIBDW_GUARD_H

#include <elfutils/libdw.h>

/* Sets our handler. From then on, `dwarf` may be read only under libdw_guarded(). */
void libdw_guard(Dwarf *dwarf);

/*
 * Gives the result of `run`, or -ENOMEM if libdw ran short meanwhile; what it was reading is then
 * fit only to be ended. The jump skips cleanup attributes, so while `run` is inside libdw, all that
 * it holds must be reachable from `arg`.
 */
int libdw_guarded(int (*run)(void *arg), void *arg);

#endif
