/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Decides whether a site's return can be probed. The site must be entered by a call, and must
 * return at most once, to the address and with the stack pointer that the call left.
 */
#ifndef PROBE_RETURNS_H
#define PROBE_RETURNS_H

#include "probe/candidates.h"

/* Sets `*why` to a constant explanation, or to NULL if the return can be probed. */
int why_no_return(const struct candidate *candidate, bool is_go, const char **why);

#endif
