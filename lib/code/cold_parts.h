/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the code that a compiler has moved out of a function because it seldom runs. With symbols,
 * that is the function's `.cold`. In a stripped file it is an FDE without a name, just like a
 * static function, and only the way that it is entered and left tells the two apart.
 */
#ifndef CODE_COLD_PARTS_H
#define CODE_COLD_PARTS_H

#include "code/function.h"

/* Adds the parts to the function's listing, finds its labels, and may set `doubtful_vaddr`. */
int cold_parts_add(struct function *function);

/* Returns 1 if a `.cold` symbol of the listing's function starts at `vaddr`, even an empty one. */
int cold_parts_named_at(const struct listing *listing, uint64_t vaddr);

#endif
