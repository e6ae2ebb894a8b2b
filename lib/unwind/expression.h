/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The interpreter of the DWARF expressions that unwind rules may contain. PLT stubs, signal
 * trampolines and functions that realign their stack use them. It allocates nothing, and bounds its
 * work on any input.
 */
#ifndef UNWIND_EXPRESSION_H
#define UNWIND_EXPRESSION_H

#include "unwind/state.h"

/* `first` is pushed before the expression runs, unless it is NULL. */
enum step_result expression_evaluate(const struct unwind_state *state, const unsigned char *code,
				     size_t size, const uint64_t *first, uint64_t *result);

#endif
