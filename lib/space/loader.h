/* SPDX-License-Identifier: BSD-2-Clause */
/* What a debugger needs of the run-time loader: where it reports, and what it is doing now. */
#ifndef SPACE_LOADER_H
#define SPACE_LOADER_H

#include "space/space.h"

/* Gives the address of _dl_debug_state, known from the exec on. -ENOENT if there is none. */
int loader_hook(struct space *space, uint64_t *addr);

/*
 * Whether the loader calls its hook with RD_ADD before it loads the program's libraries, as glibc's
 * does. musl's calls it only afterwards.
 */
bool loader_announces_start(struct space *space);

/*
 * Reads the loader's state, over all namespaces, and whether the base namespace is the one that is
 * changing. The state is RD_NOSTATE before the loader has set up its
 * `struct r_debug`, and in a program without one. Needs no refresh first.
 */
void loader_state(struct space *space, rd_state_e *state, bool *in_base);

#endif
