/* SPDX-License-Identifier: BSD-2-Clause */
/* The arguments of a USDT site: where they lie, and their values at a stop. It keeps no state. */
#ifndef PROBE_USDT_ARGS_H
#define PROBE_USDT_ARGS_H

#include "space/space.h"

/* Fails with -ENOTSUP if the operands of the view's processor cannot be parsed. */
int usdt_args_check_arch(const struct view *view);

/*
 * Parses one argument of the site at `addr`, and adds its symbol to its constant. It moves `*text`
 * on even after a failure. Returns 1, or 0 at the end of the text.
 */
int usdt_args_next(const struct view *view, uint64_t addr, const char **text,
		   struct usdt_operand *operand);

/*
 * Evaluates the first `max` for the stopped thread that has `regs` and `sets`, and returns how many
 * there are.
 */
ssize_t usdt_args_evaluate(struct space *space, const struct proc_regs *regs,
			   const struct regset_access *sets, const char *args,
			   struct proc_usdt_arg *values, size_t max);

#endif
