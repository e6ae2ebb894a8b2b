/* SPDX-License-Identifier: BSD-2-Clause */
/* The values of a USDT site's arguments, for a thread that stands at the site. */
#ifndef PROBE_USDT_ARGS_H
#define PROBE_USDT_ARGS_H

#include "space/space.h"

/* The space has a process. Evaluates the first `max`, and returns how many there are. */
ssize_t usdt_args_evaluate(struct space *space, const struct proc_regs *regs, const char *args,
			   struct proc_usdt_arg *values, size_t max);

#endif
