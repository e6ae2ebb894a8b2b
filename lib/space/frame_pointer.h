/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Crosses a frame that has no rule. The frame pointer may be a caller's, or any other value, so the
 * step counts as a guess unless the stack or V8's conventions prove it.
 */
#ifndef SPACE_FRAME_POINTER_H
#define SPACE_FRAME_POINTER_H

#include "space/stack_rules.h"

/* `rule` is of kind FRAME_POINTER. Returns an `enum step_result`, or a negative errno. */
int frame_pointer_step(struct stack_walk *walk, const struct unwind_rule *rule);

/* Looks for a proof of `walk->chain`, and empties it. Call it before the walk gives its result. */
int frame_pointer_settle(struct stack_walk *walk);

#endif
