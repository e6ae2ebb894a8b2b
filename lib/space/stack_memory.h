/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The memory that one stack walk reads: the client's copy of the stack, the client's reader, or,
 * if it gave neither, the target. The walk owns this, so nothing is locked.
 */
#ifndef SPACE_STACK_MEMORY_H
#define SPACE_STACK_MEMORY_H

#include "space/space.h"
#include "unwind/state.h"

/* The target's code is read in blocks of this size, since a JIT compiler packs its functions. */
#define CODE_BLOCK_SIZE (2 * KIB)

struct code_block {
	uint64_t addr;
	size_t size;
	unsigned char bytes[CODE_BLOCK_SIZE + 2 * FRAME_PATTERN_REACH];
};

struct stack_memory {
	struct unwind_memory window; /* on the client's copy itself, or on `buffer` */
	const struct proc_unwind_options *options;
	const struct view *view;
	int error; /* a shortage, or the target's death: neither says anything about the stack */
	unsigned char buffer[16 * KIB];
	struct code_block code; /* the one that was read last */
};

/* Borrows `options` and `view`. There is nothing to clean up. */
void stack_memory_init(struct stack_memory *memory, const struct proc_unwind_options *options,
		       const struct view *view);

/* Reads at most 2 * FRAME_PATTERN_REACH bytes, without moving the window. Returns the count. */
size_t stack_memory_read_code(struct stack_memory *memory, uint64_t addr, void *buffer,
			      size_t size);

#endif
