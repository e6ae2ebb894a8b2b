/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The memory that one stack walk reads: the client's copy of the stack, the client's reader, or,
 * if it gave neither, the target. The walk owns this, so nothing is locked.
 */
#ifndef SPACE_STACK_MEMORY_H
#define SPACE_STACK_MEMORY_H

#include "space/space.h"
#include "unwind/state.h"

struct stack_memory {
	struct unwind_memory window; /* on the client's copy itself, or on `buffer` */
	const struct proc_unwind_options *options;
	const struct view *view;
	int error; /* a shortage, or the target's death: neither says anything about the stack */
	unsigned char buffer[16 * KIB];
};

/* Borrows `options` and `view`. There is nothing to clean up. */
void stack_memory_init(struct stack_memory *memory, const struct proc_unwind_options *options,
		       const struct view *view);

/* Reads as far as it can, without moving the window, and returns the count. */
size_t stack_memory_read(struct stack_memory *memory, uint64_t addr, void *buffer, size_t size);

#endif
