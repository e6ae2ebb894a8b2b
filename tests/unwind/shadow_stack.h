/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The true stack of a thread that is single-stepped, from the calls, returns and signals that
 * really happen. It uses neither unwind data nor the library. Frames are never freed, since a
 * program can go back to an old stack with longjmp() or setcontext().
 */
#ifndef TESTS_UNWIND_SHADOW_STACK_H
#define TESTS_UNWIND_SHADOW_STACK_H

#include "support/support.h"

struct shadow_frame {
	uint64_t addr; /* where the frame will go on */
	uint64_t slot; /* where that address was stored */
	bool is_interrupted;
	const struct shadow_frame *caller;
	const struct shadow_frame *next_in_bucket;
};

/* A thread before an instruction. */
struct moment {
	uint64_t pc;
	uint64_t sp;
	uint64_t top; /* the word at `sp` */
	size_t word_size;
	unsigned char code[16];
};

/* A zeroed one is empty. */
struct shadow_stack {
	const struct shadow_frame *callers; /* the innermost first */
	bool has_loaded_sp; /* from memory, since the last transfer: so the next one switches stacks
			     */
};

/* Follows one instruction. Returns whether it has jumped to another frame. */
bool shadow_step(struct shadow_stack *stack, const struct moment *before,
		 const struct moment *after);

/* Takes the thread to be at the first instruction of a function. */
void shadow_enter(struct shadow_stack *stack, const struct moment *entry);

void shadow_enter_handler(struct shadow_stack *stack, const struct moment *before,
			  const struct moment *after);

#endif
