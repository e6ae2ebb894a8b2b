/* SPDX-License-Identifier: BSD-2-Clause */
/* Walking a stack: by each object's unwind data where there is some, else by the frame pointer. */
#ifndef SPACE_STACK_H
#define SPACE_STACK_H

#include "space/space.h"

/* As proc_unwind(), for a thread that stands still with these registers. */
ssize_t stack_walk(struct space *space, const struct proc_regs *regs, struct proc_addr *frames,
		   size_t max, enum proc_stack_end *end);

#endif
