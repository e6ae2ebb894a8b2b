/* SPDX-License-Identifier: BSD-2-Clause */
/* Evaluates a USDT site's arguments for a thread that is stopped at the site. It keeps no state. */
#ifndef PROBE_USDT_ARGS_H
#define PROBE_USDT_ARGS_H

#include "space/space.h"

/* The space must have a process. Evaluates the first `max`, and returns how many there are. */
ssize_t usdt_args_evaluate(struct space *space, const struct proc_regs *regs, const char *args,
			   struct proc_usdt_arg *values, size_t max);

#endif
