/* SPDX-License-Identifier: BSD-2-Clause */
/* Walking a stack: by each object's unwind data where there is some, else by the frame pointer. */
#ifndef SPACE_STACK_H
#define SPACE_STACK_H

#include "space/space.h"

/* Reads the target's code as it would be without breakpoints. It gives what process_read() does. */
struct code_reader {
	ssize_t (*read)(void *arg, uint64_t addr, void *buffer, size_t size);
	void *arg;
};

/* As proc_unwind(), for a thread of a live space that stands still with these registers. */
ssize_t stack_walk(struct space *space, struct code_reader code, const struct proc_regs *regs,
		   struct proc_addr *frames, size_t max, enum proc_stack_end *end);

#endif
