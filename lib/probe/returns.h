/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether a site's return can be probed. That takes a site that is entered by a call, and that
 * returns at most once, to the address and with the stack pointer that the call left.
 */
#ifndef PROBE_RETURNS_H
#define PROBE_RETURNS_H

#include "probe/candidates.h"

/* Gives a constant sentence, or NULL if nothing stands in the way. */
int return_obstacle(const struct hit *hit, bool is_go, const char **why);

#endif
