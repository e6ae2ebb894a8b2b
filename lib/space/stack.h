/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Walks a stack: finds the module of each frame, gets a rule from its object, applies it, and
 * checks that the result is plausible. A walk keeps all its state on the calling thread's stack.
 */
#ifndef SPACE_STACK_H
#define SPACE_STACK_H

#include "space/space.h"

/* Where a walk stores its frames. Only one of the two arrays is set. */
struct stack_output {
	struct proc_addr *addrs;
	void *frames; /* each is a `struct proc_frame`, cut or padded to `frame_size` */
	size_t frame_size;
	size_t max;
	enum proc_stack_end end; /* set by a walk that succeeds */
};

/* Starts from `options->regs`, which must be set. Returns the number of frames stored. */
ssize_t stack_walk(struct space *space, const struct proc_unwind_options *options,
		   struct stack_output *output);

#endif
