/* SPDX-License-Identifier: BSD-2-Clause */
/* The state of one stack walk, and how it finds the code and the rule of its current frame. */
#ifndef SPACE_STACK_RULES_H
#define SPACE_STACK_RULES_H

#include "object/unwinder.h"
#include "space/stack_memory.h"
#include "unwind/conventions.h"

/* A thread has more than one stack if it uses an alternate signal stack or coroutines. */
#define MAX_STACKS 32

/* The lowest and highest stack pointers that a walk has seen on one stack. */
struct visited_stack {
	uint64_t low;
	uint64_t high;
};

/* An executable mapping. The next frame is usually in the same one, and then needs no search. */
struct code_mapping {
	uint64_t start;
	uint64_t size;
	uint64_t bias;
	struct unwinder *unwinder; /* NULL for generated code, or if the file is missing */
	bool lacks_file;	   /* in a core, so that its unwind data is lost */
};

/* Consecutive frames of generated code that were crossed by the frame pointer, pending a proof. */
struct unproven_chain {
	size_t count;
	uint64_t sp; /* these two are of the innermost */
	uint64_t fp;
	uint64_t end; /* the stack pointer of their caller */
};

struct stack_walk {
	struct view *view;
	struct stack_memory *memory;
	struct unwind_state state;
	struct code_mapping code;

	bool is_return;		   /* the pc is a return address */
	enum frame_kind last_kind; /* of the rule that was applied last */
	unsigned last_flags;	   /* of that rule, unless `last_kind` is FRAME_CALL */
	bool has_guessed;	   /* nothing proves one of its steps */
	bool has_updated_dumps;
	struct unproven_chain chain;

	struct visited_stack current_stack;
	struct visited_stack earlier_stacks[MAX_STACKS - 1];
	size_t earlier_count;

	/* The frame pointer's rule, once its size is set. */
	union {
		struct unwind_rule rule;
		unsigned char bytes[sizeof(struct unwind_rule) + 2 * sizeof(struct rule_location)];
	} by_pointer;
};

static inline const struct mapping *executable_mapping_at(const struct layout *layout,
							  uint64_t addr)
{
	const struct mapping *mapping = layout_mapping_at(layout, addr);
	return mapping != NULL && (mapping->flags & MA_EXEC) != 0 ? mapping : NULL;
}

/* The slow path of walk_find_code(). */
int walk_search_code(struct stack_walk *walk, uint64_t addr);

/* Makes `walk->code` the mapping at `addr` and returns 1, or returns 0 if that is not code. */
static ALWAYS_INLINE int walk_find_code(struct stack_walk *walk, uint64_t addr)
{
	return LIKELY(addr - walk->code.start < walk->code.size) ? 1 : walk_search_code(walk, addr);
}

static ALWAYS_INLINE const struct unwind_rule *walk_cached_rule(const struct stack_walk *walk)
{
	const struct code_mapping *code = &walk->code;
	if (UNLIKELY(code->unwinder == NULL))
		return NULL;
	return unwinder_cached_rule(code->unwinder, walk->state.regs.pc - code->bias,
				    walk->is_return);
}

/* Gives the rule of the current frame, which lies in `walk->code`. It may be built in `buffer`. */
int walk_find_rule(struct stack_walk *walk, union rule_buffer *buffer,
		   const struct unwind_rule **rule);

/* Reads the code around the pc, or as much of it as the walk can. */
void walk_read_code(struct stack_walk *walk, struct nearby_code *nearby);

#endif
