/* SPDX-License-Identifier: BSD-2-Clause */
/* Searches the code segment around unnamed code for proof that it is a function of its own. */
#ifndef CODE_CALLERS_H
#define CODE_CALLERS_H

#include "code/listing.h"

/*
 * Returns 1 if code in neither listing calls `callee`, jumps to it or takes its address. A result
 * of 0 proves nothing, as short jumps and pointers in data are not found.
 */
int has_other_caller(const struct listing *callee, const struct listing *known_caller);

#endif
