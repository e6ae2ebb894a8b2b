/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Indirect functions. No code is run in the target: the loader has called the resolver already, and
 * left its answer in each slot that it bound to the function.
 */
#ifndef PROBE_IFUNC_H
#define PROBE_IFUNC_H

#include "probe/candidates.h"

/* Moves each unresolved hit to the implementation that the process chose, where a slot shows it. */
int ifunc_resolve(struct hits *hits);

#endif
