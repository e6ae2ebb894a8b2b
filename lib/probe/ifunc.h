/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds which implementation of an indirect function (STT_GNU_IFUNC) a process chose. No code is
 * run in the target: the loader has already called the resolver, and stored the result in each GOT
 * slot that it bound to the function.
 */
#ifndef PROBE_IFUNC_H
#define PROBE_IFUNC_H

#include "probe/candidates.h"

/* Moves each unresolved candidate to the chosen implementation, if some bound slot shows it. */
int ifunc_resolve(struct candidates *candidates);

#endif
