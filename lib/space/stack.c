/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/stack.h"

#include <inttypes.h>

#include "base/error.h"
#include "space/frame_pointer.h"
#include "unwind/step.h"

#define LOWEST_CODE_ADDR (32 * KIB)

/*
 * A function's first instruction need not have been reached by a call: _start is not. Returns 0 if
 * the supposed return address is not code, and otherwise 1.
 */
static int may_have_been_called(struct stack_walk *walk, const struct unwind_rule *rule)
{
	struct unwind_state caller = walk->state;
	if (unwind_step_general(&caller, rule) != STEP_DONE)
		return 1; /* the real step will fail too, and give the reason */

	const struct code_mapping code = walk->code;
	int result = walk_find_code(walk, caller.regs.pc);
	walk->code = code;
	return result;
}

/* clone() returns 0 in the new thread, which has no caller. */
static enum step_result leave_clone(struct unwind_state *state, const struct unwind_rule *rule)
{
	unsigned result = state->abi->result_register;
	if (!state_knows(state, result))
		return STEP_NO_RULE;
	return state->regs.dwarf[result] == 0 ? STEP_OUTERMOST : unwind_step(state, rule);
}

static bool is_from_code(const struct unwind_rule *rule)
{
	return rule->kind == FRAME_ENTRY || rule->kind == FRAME_EPILOGUE;
}

static ALWAYS_INLINE enum step_result apply_rule(struct stack_walk *walk,
						 const struct unwind_rule *rule)
{
	struct unwind_state *state = &walk->state;
	const struct frame_abi *abi = state->abi;
	uint64_t cfa_by_pointer =
		state_knows(state, abi->fp)
			? state->regs.dwarf[abi->fp] + abi->by_pointer.count * abi->word_size
			: 0;
	state->bias = walk->code.bias;
	enum step_result result =
		rule->kind == FRAME_CLONE ? leave_clone(state, rule) : unwind_step(state, rule);

	/* glibc's unwind data makes the interrupted stack pointer the CFA; do so for all. */
	if (rule->kind == FRAME_SIGNAL)
		state->cfa = result == STEP_DONE ? state->regs.sp : PROC_UNKNOWN;
	bool was_in_chain = is_from_code(rule) && state->cfa == cfa_by_pointer;
	walk->last_kind = was_in_chain ? FRAME_POINTER : rule->kind;
	walk->last_flags = rule->flags;
	walk->has_guessed |= result == STEP_DONE && (rule->flags & RULE_IS_GUESS) != 0;
	return result;
}

/*
 * A recording may have missed a mapping, and then the pc is in code after all. No system maps the
 * first pages, and a mapping that is known not to be code cannot have run.
 */
static bool is_plainly_bad(const struct stack_walk *walk)
{
	uint64_t pc = walk->state.regs.pc;
	return pc < LOWEST_CODE_ADDR || layout_mapping_at(walk->view->layout, pc) != NULL;
}

/* Chooses the rule for the current frame. For a return address, `walk->code` is already set. */
static int choose_rule(struct stack_walk *walk, union rule_buffer *buffer,
		       const struct unwind_rule **rule)
{
	const struct frame_abi *abi = walk->state.abi;
	int found = walk->is_return ? 1 : walk_find_code(walk, walk->state.regs.pc);
	if (found <= 0) {
		/* A call through a bad pointer takes a thread outside all code. */
		*rule = rule_from_layout(abi, &abi->at_entry, buffer);
		rule_add_flags(&buffer->rule, is_plainly_bad(walk) ? 0 : RULE_IS_GUESS);
		return found;
	}

	int error = walk_find_rule(walk, buffer, rule);
	if (error < 0 || walk->is_return || !is_from_code(*rule))
		return error;
	int called = may_have_been_called(walk, *rule);
	if (called == 0) {
		*rule = rule_from_layout(abi, &abi->by_pointer, buffer);
		rule_add_flags(&buffer->rule, RULE_IS_GUESS);
	}
	return MIN(called, 0);
}

/* Steps out of any kind of frame. Returns an `enum step_result`, or a negative errno. */
static NEVER_INLINE int step_general(struct stack_walk *walk)
{
	union rule_buffer buffer;
	const struct unwind_rule *rule;
	int error = choose_rule(walk, &buffer, &rule);
	walk->state.cfa = PROC_UNKNOWN;

	/* Code that had unwind data probably keeps no frame pointer, which would skip frames. */
	if (error == -ESTALE) {
		walk->last_kind = FRAME_UNKNOWN;
		return STEP_NO_RULE;
	}
	if (error < 0)
		return error;

	/* Unless it starts a stack, an address that follows no call was probably found in error. */
	walk->has_guessed |=
		(rule->flags & RULE_FOLLOWS_NO_CALL) != 0 && rule->kind != FRAME_OUTERMOST;

	/* Generated code that V8 has called is V8's, and keeps a frame pointer while it calls. */
	if ((rule->flags & RULE_IN_V8) != 0 && walk->chain.end == walk->state.regs.sp)
		walk->chain.count = 0;
	return rule->kind == FRAME_POINTER ? frame_pointer_step(walk, rule)
					   : (int)apply_rule(walk, rule);
}

/* step_general() for a cached rule that code has given, and that needs no check. */
static NEVER_INLINE int step_by_code(struct stack_walk *walk, const struct unwind_rule *rule)
{
	walk->state.cfa = PROC_UNKNOWN;
	return (int)apply_rule(walk, rule);
}

static bool stack_holds(const struct visited_stack *stack, uint64_t sp)
{
	return sp >= stack->low && sp <= stack->high;
}

static NEVER_INLINE bool enter_another_stack(struct stack_walk *walk, uint64_t sp)
{
	if (walk->earlier_count == ARRAY_LEN(walk->earlier_stacks))
		return false;
	walk->earlier_stacks[walk->earlier_count++] = walk->current_stack;
	walk->current_stack = (struct visited_stack){ sp, sp };
	return true;
}

/*
 * Records the new stack pointer, and returns false if the walk has been there before. It may stay
 * the same only in a function that has popped its return address, as vfork() does. If it falls, or
 * comes from a signal frame, it counts as another stack.
 */
static ALWAYS_INLINE bool makes_progress(struct stack_walk *walk, bool was_return, bool is_return)
{
	uint64_t sp = walk->state.regs.sp;
	struct visited_stack *current = &walk->current_stack;
	if (UNLIKELY(stack_holds(current, sp)))
		return !was_return && is_return && sp == current->high;
	for (size_t i = 0; UNLIKELY(i < walk->earlier_count); i++)
		if (stack_holds(&walk->earlier_stacks[i], sp))
			return false;

	if (UNLIKELY(sp < current->low || !is_return))
		return enter_another_stack(walk, sp);
	current->high = sp;
	return true;
}

static int finish(enum proc_stack_end *end, enum proc_stack_end reason)
{
	*end = reason;
	return 0;
}

/*
 * A return address of 0 marks the outermost frame. But any wrong rule is likely to find a 0, and
 * only unwind data at a call is beyond doubt.
 */
static enum proc_stack_end end_at_zero(const struct stack_walk *walk, bool was_return)
{
	if (walk->last_kind != FRAME_CALL)
		return PROC_STACK_DAMAGED;
	return was_return ? PROC_STACK_COMPLETE : PROC_STACK_GUESSED;
}

/* Checks the frame that a step has led to. Returns as take_addr() does. */
static ALWAYS_INLINE int enter_frame(struct stack_walk *walk, bool was_return, bool is_return,
				     enum proc_stack_end *end)
{
	uint64_t pc = walk->state.regs.pc;
	if (UNLIKELY(is_return && pc == 0))
		return finish(end, end_at_zero(walk, was_return));
	if (UNLIKELY(!makes_progress(walk, was_return, is_return)))
		return finish(end, PROC_STACK_DAMAGED);

	int found = is_return ? walk_find_code(walk, pc - 1) : 1;
	return LIKELY(found != 0) ? found : finish(end, PROC_STACK_DAMAGED);
}

static int end_after(int result, enum proc_stack_end *end)
{
	if (result == STEP_OUTERMOST)
		return finish(end, PROC_STACK_COMPLETE);
	if (result == STEP_UNREADABLE)
		return finish(end, PROC_STACK_UNREADABLE);
	return result < 0 ? result : finish(end, PROC_STACK_NO_RULE);
}

/*
 * Gives the current frame's address. Then moves to the next frame and returns 1, or returns 0 and
 * says why there is none. The usual frame has a return address, and a simple rule from unwind data.
 */
static ALWAYS_INLINE int take_addr(struct stack_walk *walk, struct proc_addr *addr,
				   enum proc_stack_end *end)
{
	bool was_return = walk->is_return;
	addr->addr = walk->state.regs.pc;
	addr->is_return = was_return;
	const struct unwind_rule *rule = was_return ? walk_cached_rule(walk) : NULL;
	if (LIKELY(rule != NULL && rule->kind == FRAME_CALL &&
		   unwind_step_simple(&walk->state, rule))) {
		walk->last_kind = FRAME_CALL;
		return enter_frame(walk, true, true, end);
	}

	int result = rule != NULL && is_from_code(rule) && rule->flags == 0
			     ? step_by_code(walk, rule)
			     : step_general(walk);

	/* No call precedes a signal's trampoline, or the code at the bottom of a new context. */
	if (walk->last_kind == FRAME_SIGNAL ||
	    (walk->last_kind == FRAME_OUTERMOST && (walk->last_flags & RULE_FOLLOWS_NO_CALL) != 0))
		addr->is_return = false;
	if (result != STEP_DONE)
		return end_after(result, end);
	walk->is_return = walk->last_kind != FRAME_SIGNAL;
	return enter_frame(walk, was_return, walk->is_return, end);
}

static int take_frame(struct stack_walk *walk, struct stack_output *output, size_t index)
{
	const struct proc_regs *regs = &walk->state.regs;
	struct proc_frame frame = {
		.regs = { regs->pc, regs->sp, index == 0 ? regs->flags : 0, regs->known, { 0 } }
	};
	for (uint64_t left = regs->known; left != 0; left &= left - 1)
		frame.regs.dwarf[__builtin_ctzll(left)] = regs->dwarf[__builtin_ctzll(left)];
	int result = take_addr(walk, &frame.addr, &output->end);
	frame.cfa = walk->state.cfa;

	unsigned char *to = (unsigned char *)output->frames + index * output->frame_size;
	size_t size = MIN(sizeof(frame), output->frame_size);
	memcpy(to, &frame, size);
	memset(to + size, 0, output->frame_size - size);
	return result;
}

static ssize_t walk_frames(struct stack_walk *walk, struct stack_output *output)
{
	struct proc_addr *addrs = output->addrs;
	size_t count = 0;
	int result = 1;
	output->end = PROC_STACK_TRUNCATED;
	for (size_t max = output->max; result > 0 && count < max; count++)
		result = addrs != NULL ? take_addr(walk, &addrs[count], &output->end)
				       : take_frame(walk, output, count);
	if (walk->chain.count > 0 && result >= 0)
		result = frame_pointer_settle(walk);
	if (walk->has_guessed && output->end != PROC_STACK_TRUNCATED)
		output->end = PROC_STACK_GUESSED;
	if (walk->memory->error < 0)
		return walk->memory->error;
	return result < 0 ? result : (ssize_t)count;
}

ssize_t stack_walk(struct space *space, const struct proc_unwind_options *options,
		   struct stack_output *output)
{
	SCOPED_VIEW(view, space);
	const struct frame_abi *abi = view.layout->arch != NULL ? view.layout->arch->frames : NULL;
	if (abi == NULL)
		return fail(ENOTSUP, "stacks of this kind of program cannot be walked");

	struct stack_memory memory;
	stack_memory_init(&memory, options, &view);
	const struct proc_regs *regs = options->regs;
	struct stack_walk walk = {
		.view = &view,
		.memory = &memory,
		.state = { .abi = abi, .memory = &memory.window, .regs = *regs },
		.is_return = options->is_return,
		.last_kind = FRAME_CALL,
		.current_stack = { regs->sp, regs->sp },
	};
	state_set_pc_and_sp(&walk.state, regs->pc, regs->sp);
	int found = options->is_return ? walk_find_code(&walk, regs->pc - 1) : 1;
	if (found == 0)
		return fail(EINVAL, "the return address %#" PRIx64 " is not in code", regs->pc);
	return found < 0 ? found : walk_frames(&walk, output);
}
