/* SPDX-License-Identifier: BSD-2-Clause */
/* What a debugger needs of the run-time loader: where it reports, and what it is doing now. */
#ifndef SPACE_LOADER_H
#define SPACE_LOADER_H

#include "space/space.h"

/* Gives the address of _dl_debug_state, known from the exec on. -ENOENT if there is none. */
int loader_hook(struct space *space, uint64_t *addr);

/*
 * Reads the loader's state, over all namespaces. It is RD_NOSTATE before the loader has set up its
 * `struct r_debug`, and in a program without one. Needs no refresh first.
 */
int loader_state(struct space *space, rd_state_e *state);

#endif
