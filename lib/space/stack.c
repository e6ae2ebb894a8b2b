/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/stack.h"

#include <inttypes.h>

#include "base/error.h"
#include "object/unwinder.h"
#include "space/stack_memory.h"
#include "unwind/conventions.h"
#include "unwind/step.h"

/* A thread has more than one stack if it uses an alternate signal stack or coroutines. */
#define MAX_STACKS 32

/* The largest frame, in words, of a C library's function that calls main() or a thread's own. */
#define MAX_START_FRAME 8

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

struct stack_walk {
	struct view *view;
	struct stack_memory *memory;
	struct unwind_state state;
	struct code_mapping code;

	bool is_return;		   /* the pc is a return address */
	enum frame_kind last_kind; /* of the rule that was applied last */
	bool has_updated_dumps;
	bool has_guessed; /* it has followed a frame pointer in code that lacks its file */

	struct visited_stack current_stack;
	struct visited_stack earlier_stacks[MAX_STACKS - 1];
	size_t earlier_count;
};

static const struct mapping *executable_mapping_at(const struct layout *layout, uint64_t addr)
{
	const struct mapping *mapping = layout_mapping_at(layout, addr);
	return mapping != NULL && (mapping->flags & MA_EXEC) != 0 ? mapping : NULL;
}

/* A JIT compiler maps code without any event, so an unknown address makes us reread the maps. */
static int search_code(struct stack_walk *walk, uint64_t addr)
{
	struct view *view = walk->view;
	const struct mapping *mapping = executable_mapping_at(view->layout, addr);
	if (mapping == NULL && layout_module_at(view->layout, addr) == NULL) {
		int error = view_refresh_at(view, addr);
		if (error < 0)
			return error;
		mapping = executable_mapping_at(view->layout, addr);
	}
	if (mapping == NULL)
		return 0;

	walk->code = (struct code_mapping){ .start = mapping->start,
					    .size = mapping->end - mapping->start };
	const struct module *module = layout_module_at(view->layout, addr);
	walk->code.lacks_file = module != NULL && (module->info.flags & PROC_OBJECT_NO_FILE);
	if (module == NULL || module->object == NULL)
		return 1;
	walk->code.bias = module->info.bias;
	int error = object_unwinder(module->object, walk->state.abi, &walk->code.unwinder);
	return error < 0 ? error : 1;
}

/* Makes `walk->code` the mapping at `addr` and returns 1, or returns 0 if that is not code. */
static ALWAYS_INLINE int find_code(struct stack_walk *walk, uint64_t addr)
{
	return LIKELY(addr - walk->code.start < walk->code.size) ? 1 : search_code(walk, addr);
}

static bool may_be_in_jitdump(const struct stack_walk *walk)
{
	return walk->code.unwinder == NULL && jit_has_dump(space_jit(walk->view->space));
}

/* Leaves `*rule` as it is if no jitdump has unwind data for the address. */
static int rule_from_jitdump(struct stack_walk *walk, union rule_buffer *buffer,
			     const struct unwind_rule **rule)
{
	struct jit *jit = space_jit(walk->view->space);
	int error = walk->has_updated_dumps ? 0 : jit_update_dumps(jit);
	walk->has_updated_dumps = true;
	if (error == 0)
		error = jit_rule_at(jit, walk->state.abi, walk->state.regs.pc - walk->is_return,
				    buffer);
	if (error == 0)
		*rule = &buffer->rule;
	return error == -ENOENT ? 0 : error;
}

/* Builds a rule from the code in memory, for an address whose object cannot supply one. */
static const struct unwind_rule *rule_from_memory(struct stack_walk *walk,
						  union rule_buffer *buffer)
{
	const struct frame_abi *abi = walk->state.abi;
	struct nearby_code nearby;
	uint64_t addr = nearby_code_init(&nearby, walk->state.regs.pc, walk->code.start,
					 walk->code.start + walk->code.size);
	size_t wanted = nearby.size;
	nearby.size = stack_memory_read_code(walk->memory, addr, nearby.bytes, wanted);
	if (nearby.size == 0 && may_be_in_jitdump(walk)) {
		ssize_t got = jit_read_code(space_jit(walk->view->space),
					    walk->state.regs.pc - walk->is_return, addr,
					    nearby.bytes, wanted);
		nearby.size = (size_t)MAX(got, 0);
	}
	const struct frame_layout *layout = nearby_code_match(&nearby, abi, walk->is_return);
	return rule_from_layout(abi, layout != NULL ? layout : &abi->by_pointer, buffer);
}

static ALWAYS_INLINE const struct unwind_rule *cached_rule(const struct stack_walk *walk)
{
	const struct code_mapping *code = &walk->code;
	if (UNLIKELY(code->unwinder == NULL))
		return NULL;
	return unwinder_cached_rule(code->unwinder, walk->state.regs.pc - code->bias,
				    walk->is_return);
}

static int find_rule(struct stack_walk *walk, union rule_buffer *buffer,
		     const struct unwind_rule **rule)
{
	const struct code_mapping *code = &walk->code;
	*rule = cached_rule(walk);
	if (*rule == NULL && code->unwinder != NULL) {
		int error = unwinder_build_rule(code->unwinder, walk->state.regs.pc - code->bias,
						walk->is_return, buffer);
		if (error < 0)
			return error;
		*rule = &buffer->rule;
	}
	int error = may_be_in_jitdump(walk) ? rule_from_jitdump(walk, buffer, rule) : 0;
	if (error < 0)
		return error;
	if (*rule == NULL || (*rule)->kind == FRAME_UNKNOWN)
		*rule = rule_from_memory(walk, buffer);
	return 0;
}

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
	int result = find_code(walk, caller.regs.pc);
	walk->code = code;
	return result;
}

/*
 * The function that a thread starts in never returns, so no epilogue tells its frame. But if the
 * first return address above it is that of an outermost frame, then that is its own. Returns 1 and
 * the rule in that case. A call is made with the stack aligned to two words.
 */
static int find_start_rule(const struct stack_walk *walk, union rule_buffer *buffer)
{
	const struct frame_abi *abi = walk->state.abi;
	struct frame_layout layout = abi->at_entry;
	for (unsigned words = 1; words < MAX_START_FRAME; words += 2) {
		struct stack_walk caller = *walk;
		layout.offset = words * (unsigned)abi->word_size;
		if (unwind_step_general(&caller.state, rule_from_layout(abi, &layout, buffer)) !=
		    STEP_DONE)
			return 0;
		if (executable_mapping_at(walk->view->layout, caller.state.regs.pc - 1) == NULL)
			continue;

		union rule_buffer callers_buffer;
		const struct unwind_rule *rule;
		int error = find_code(&caller, caller.state.regs.pc - 1);
		if (error >= 0)
			error = find_rule(&caller, &callers_buffer, &rule);
		if (error < 0)
			return error_is_shortage(error) ? error : 0;
		buffer->rule.unchanged = 0;
		return rule->kind == FRAME_OUTERMOST;
	}
	return 0;
}

/* Chooses between a thread's start and the frame pointer, for a file's code that has no rule. */
static int choose_guess(const struct stack_walk *walk, union rule_buffer *buffer,
			const struct unwind_rule **rule)
{
	const struct frame_abi *abi = walk->state.abi;
	if (!walk->is_return || walk->last_kind == FRAME_POINTER || walk->code.unwinder == NULL ||
	    abi->pushes_arguments)
		return 0;
	int found = find_start_rule(walk, buffer);
	*rule = found > 0 ? &buffer->rule : rule_from_layout(abi, &abi->by_pointer, buffer);
	return MIN(found, 0);
}

/*
 * A frame pointer or return address of 0 ends a chain of frame pointers. But in code that keeps no
 * frame pointer, the register may be 0 or point to zeroes by chance, so one link is no chain.
 */
static enum step_result follow_frame_pointer(struct stack_walk *walk,
					     const struct unwind_rule *rule)
{
	struct unwind_state *state = &walk->state;
	enum step_result at_zero = walk->last_kind == FRAME_POINTER ? STEP_OUTERMOST : STEP_NO_RULE;

	/* If a callee was compiled without a frame pointer, the register is probably not ours. */
	bool is_doubtful = walk->last_kind == FRAME_EPILOGUE && walk->code.unwinder != NULL;
	if (is_doubtful || !state_knows(state, state->abi->fp))
		return STEP_NO_RULE;
	uint64_t fp = state->regs.dwarf[state->abi->fp];
	if (fp == 0)
		return at_zero;
	if (fp < state->regs.sp || (fp & (state->abi->word_size - 1)) != 0)
		return STEP_NO_RULE;

	enum step_result result = unwind_step(state, rule);
	if (result == STEP_DONE && state->regs.pc == 0)
		result = at_zero;
	if (result != STEP_DONE)
		state->cfa = PROC_UNKNOWN;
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

static enum step_result apply_rule(struct stack_walk *walk, const struct unwind_rule *rule)
{
	struct unwind_state *state = &walk->state;
	const struct frame_abi *abi = state->abi;
	uint64_t cfa_by_pointer =
		state_knows(state, abi->fp)
			? state->regs.dwarf[abi->fp] + abi->by_pointer.count * abi->word_size
			: 0;
	enum step_result result;
	state->bias = walk->code.bias;
	state->cfa = PROC_UNKNOWN;
	if (rule->kind == FRAME_POINTER)
		result = follow_frame_pointer(walk, rule);
	else if (rule->kind == FRAME_CLONE)
		result = leave_clone(state, rule);
	else
		result = unwind_step(state, rule);

	if (rule->kind == FRAME_POINTER && result != STEP_NO_RULE)
		walk->has_guessed |= walk->code.lacks_file;

	/* glibc's unwind data makes the interrupted stack pointer the CFA; do so for all. */
	if (rule->kind == FRAME_SIGNAL)
		state->cfa = result == STEP_DONE ? state->regs.sp : PROC_UNKNOWN;
	bool was_in_chain = rule->kind == FRAME_EPILOGUE && state->cfa == cfa_by_pointer;
	walk->last_kind = was_in_chain ? FRAME_POINTER : rule->kind;
	return result;
}

/* Chooses the rule for the current frame. For a return address, `walk->code` is already set. */
static int choose_rule(struct stack_walk *walk, union rule_buffer *buffer,
		       const struct unwind_rule **rule)
{
	int found = walk->is_return ? 1 : find_code(walk, walk->state.regs.pc);
	if (found <= 0) {
		/* Only a call through a bad pointer takes a thread outside all code. */
		*rule = rule_from_layout(walk->state.abi, &walk->state.abi->at_entry, buffer);
		return found;
	}

	int error = find_rule(walk, buffer, rule);
	if (error < 0)
		return error;
	if ((*rule)->kind == FRAME_POINTER)
		return choose_guess(walk, buffer, rule);
	if ((*rule)->kind != FRAME_ENTRY && (*rule)->kind != FRAME_EPILOGUE)
		return 0;
	int called = may_have_been_called(walk, *rule);
	if (called == 0)
		*rule = rule_from_memory(walk, buffer);
	return MIN(called, 0);
}

/* Steps out of any kind of frame. Returns an `enum step_result`, or a negative errno. */
static NEVER_INLINE int step_general(struct stack_walk *walk)
{
	union rule_buffer buffer;
	const struct unwind_rule *rule;
	int error = choose_rule(walk, &buffer, &rule);
	if (error != -ESTALE)
		return error < 0 ? error : (int)apply_rule(walk, rule);

	/*
	 * Code that had unwind data probably keeps no frame pointer, so a guess would skip frames.
	 */
	walk->state.cfa = PROC_UNKNOWN;
	walk->last_kind = FRAME_UNKNOWN;
	return STEP_NO_RULE;
}

/* step_general(), with a shortcut for the usual frame: a return address with a simple rule. */
static ALWAYS_INLINE int step(struct stack_walk *walk)
{
	const struct unwind_rule *rule = walk->is_return ? cached_rule(walk) : NULL;
	if (UNLIKELY(rule == NULL || rule->kind != FRAME_CALL ||
		     !unwind_step_simple(&walk->state, rule)))
		return step_general(walk);
	walk->last_kind = FRAME_CALL;
	return STEP_DONE;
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
static ALWAYS_INLINE bool makes_progress(struct stack_walk *walk, bool may_stay_same)
{
	uint64_t sp = walk->state.regs.sp;
	struct visited_stack *current = &walk->current_stack;
	if (UNLIKELY(stack_holds(current, sp)))
		return may_stay_same && sp == current->high;
	for (size_t i = 0; UNLIKELY(i < walk->earlier_count); i++)
		if (stack_holds(&walk->earlier_stacks[i], sp))
			return false;

	if (UNLIKELY(sp < current->low || !walk->is_return))
		return enter_another_stack(walk, sp);
	current->high = sp;
	return true;
}

static int finish(enum proc_stack_end *end, enum proc_stack_end reason)
{
	*end = reason;
	return 0;
}

/* Moves to the next frame and returns 1, or returns 0 and says why there is none. */
static ALWAYS_INLINE int next_frame(struct stack_walk *walk, enum proc_stack_end *end)
{
	int result = step(walk);
	if (UNLIKELY(result != STEP_DONE)) {
		if (result == STEP_OUTERMOST)
			return finish(end, PROC_STACK_COMPLETE);
		if (result == STEP_UNREADABLE)
			return finish(end, PROC_STACK_UNREADABLE);
		return result < 0 ? result : finish(end, PROC_STACK_NO_RULE);
	}

	bool was_return = walk->is_return;
	uint64_t pc = walk->state.regs.pc;
	walk->is_return = walk->last_kind != FRAME_SIGNAL;

	/* A return address of 0 marks the outermost frame, unless it was a guess to look there. */
	if (UNLIKELY(walk->is_return && pc == 0))
		return finish(end, walk->last_kind == FRAME_ENTRY ? PROC_STACK_DAMAGED
								  : PROC_STACK_COMPLETE);
	if (UNLIKELY(!makes_progress(walk, !was_return && walk->is_return)))
		return finish(end, PROC_STACK_DAMAGED);

	int found = walk->is_return ? find_code(walk, pc - 1) : 1;
	return LIKELY(found != 0) ? found : finish(end, PROC_STACK_DAMAGED);
}

/* next_frame(), which also gives the address of the frame that it leaves. */
static ALWAYS_INLINE int take_addr(struct stack_walk *walk, struct proc_addr *addr,
				   enum proc_stack_end *end)
{
	addr->addr = walk->state.regs.pc;
	addr->is_return = walk->is_return;
	int result = next_frame(walk, end);

	/* A signal handler returns to the start of the trampoline, which no call precedes. */
	if (UNLIKELY(walk->last_kind == FRAME_SIGNAL))
		addr->is_return = false;
	return result;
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
	int found = options->is_return ? find_code(&walk, regs->pc - 1) : 1;
	if (found == 0)
		return fail(EINVAL, "the return address %#" PRIx64 " is not in code", regs->pc);
	return found < 0 ? found : walk_frames(&walk, output);
}
