/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A frame's return address is the first on the stack, or else is preceded by stale ones. So if the
 * one that the frame pointer leads to is the first, no caller has been skipped.
 *
 * V8's frames are full of stale addresses, but each of its functions keeps a frame pointer while it
 * calls. Generated code is taken for V8's if its chain leads to V8's built-in code.
 */
#include "space/frame_pointer.h"

#include "base/error.h"
#include "unwind/lookahead.h"
#include "unwind/step.h"

/* How far a frame is searched for its return address. */
#define MAX_FRAME_SIZE (16 * KIB)

enum word_kind {
	WORD_DATA,
	WORD_RETURN,	/* it may be a return address */
	WORD_OUTERMOST, /* it is that of an outermost frame */
	WORD_UNREADABLE
};

/* Returns an `enum word_kind`, or a shortage. It changes nothing in the walk. */
static int classify(struct stack_walk *walk, uint64_t word)
{
	if (executable_mapping_at(walk->view->layout, word - 1) == NULL)
		return WORD_DATA;

	const struct code_mapping code = walk->code;
	int error = walk_find_code(walk, word - 1);
	struct unwinder *unwinder = walk->code.unwinder;
	uint64_t vaddr = word - walk->code.bias;
	walk->code = code;
	if (error < 0 || unwinder == NULL)
		return error < 0 ? error : WORD_RETURN;

	union rule_buffer buffer;
	const struct unwind_rule *rule = unwinder_cached_rule(unwinder, vaddr, true);
	if (rule == NULL) {
		error = unwinder_build_rule(unwinder, vaddr, true, &buffer);
		if (error < 0)
			return error_is_shortage(error) ? error : WORD_RETURN;
		rule = &buffer.rule;
	}
	bool follows_call = (rule->flags & RULE_FOLLOWS_NO_CALL) == 0;
	if (rule->kind == FRAME_OUTERMOST)
		return follows_call ? WORD_OUTERMOST : WORD_RETURN;
	return follows_call ? WORD_RETURN : WORD_DATA;
}

static bool read_word(const struct stack_walk *walk, uint64_t addr, uint64_t *word)
{
	size_t word_size = walk->state.abi->word_size;
	const unsigned char *bytes = state_bytes(&walk->state, addr, word_size);
	*word = bytes != NULL ? load_word(bytes, word_size) : 0;
	return bytes != NULL;
}

static int classify_slot(struct stack_walk *walk, uint64_t slot)
{
	uint64_t word;
	return read_word(walk, slot, &word) ? classify(walk, word) : WORD_UNREADABLE;
}

/* Moves `*slot` up to the first word that is not data, and returns its kind; or to `end`. */
static int skip_data(struct stack_walk *walk, uint64_t *slot, uint64_t end)
{
	for (; *slot < end; *slot += walk->state.abi->word_size) {
		int kind = classify_slot(walk, *slot);
		if (kind != WORD_DATA)
			return kind;
	}
	return WORD_DATA;
}

int frame_pointer_settle(struct stack_walk *walk)
{
	const struct frame_abi *abi = walk->state.abi;
	struct unproven_chain *chain = &walk->chain;
	for (; chain->count > 0 && !walk->has_guessed; chain->count--) {
		int kind = skip_data(walk, &chain->sp, MIN(chain->fp, chain->sp + MAX_FRAME_SIZE));
		if (kind < 0)
			return kind;
		walk->has_guessed =
			chain->sp != chain->fp || !read_word(walk, chain->sp, &chain->fp);
		chain->sp += abi->by_pointer.count * abi->word_size;
	}
	chain->count = 0;
	return 0;
}

static uint64_t frame_pointer_of(const struct unwind_state *state)
{
	return state_knows(state, state->abi->fp) ? state->regs.dwarf[state->abi->fp] : 0;
}

/*
 * A frame pointer or return address of 0 ends a chain of frame pointers. But in code that keeps no
 * frame pointer, the register may be 0 or point to zeroes by chance. So that is a guess, and not
 * even that after a single link.
 */
static enum step_result follow(struct stack_walk *walk, const struct unwind_rule *rule,
			       bool is_proven)
{
	struct unwind_state *state = &walk->state;
	enum step_result at_zero = walk->last_kind == FRAME_POINTER ? STEP_OUTERMOST : STEP_NO_RULE;
	uint64_t fp = frame_pointer_of(state);
	enum step_result result = STEP_NO_RULE;
	if (fp >= state->regs.sp && fp != 0 && (fp & (state->abi->word_size - 1)) == 0)
		result = unwind_step(state, rule);
	if (result == STEP_DONE ? state->regs.pc == 0
				: fp == 0 && state_knows(state, state->abi->fp))
		result = at_zero;
	if (result != STEP_DONE)
		state->cfa = PROC_UNKNOWN;

	/* More of the stack would not help, since it could only give a guess. */
	if (result == STEP_UNREADABLE && (rule->flags & RULE_IS_GUESS) != 0)
		result = STEP_NO_RULE;

	bool is_guess = !is_proven || (rule->flags & RULE_IS_GUESS) != 0;
	walk->has_guessed |= result == STEP_OUTERMOST || (result == STEP_DONE && is_guess);
	walk->last_kind = FRAME_POINTER;
	walk->last_flags = 0;
	return result;
}

static enum step_result leave_by_code(struct stack_walk *walk, const struct unwind_rule *rule)
{
	walk->last_kind = FRAME_EPILOGUE;
	walk->last_flags = 0;
	return unwind_step(&walk->state, rule);
}

/* Leaves a frame whose return address lies `depth` bytes above the stack pointer. */
static enum step_result leave_at_depth(struct stack_walk *walk, uint64_t depth, uint64_t unchanged)
{
	union rule_buffer buffer;
	rule_at_depth(walk->state.abi, FRAME_EPILOGUE, depth, &buffer);
	buffer.rule.unchanged = unchanged;
	return leave_by_code(walk, &buffer.rule);
}

/* Leaves a function that has popped its frame, and its return address into a register. */
static enum step_result leave_by_register(struct stack_walk *walk, unsigned number)
{
	const struct frame_abi *abi = walk->state.abi;
	struct unwind_row row = { .kind = FRAME_EPILOGUE,
				  .return_register = abi->return_register,
				  .preserved = REGISTER_BIT(abi->fp),
				  .cfa = { .kind = LOCATION_REGISTER, .base = abi->sp } };
	row.registers[abi->return_register] =
		(struct row_location){ .kind = LOCATION_REGISTER, .base = number };
	union rule_buffer buffer;
	rule_from_row(abi, &row, &buffer); /* so small a row always fits */
	return leave_by_code(walk, &buffer.rule);
}

/* V8 passes each function its own address, which then lingers in that register. */
static bool starts_generated_function(const struct stack_walk *walk, uint64_t addr)
{
	struct jit_symbol symbol;
	return jit_symbol_at(space_jit(walk->view->space), addr, &symbol) == 0 &&
	       symbol.elf.st_value == addr;
}

/* vfork(), longjmp() and V8 hold a return address where no search of the stack sees it. */
static int has_return_in_register(struct stack_walk *walk)
{
	const struct unwind_state *state = &walk->state;
	for (unsigned number = 0; !walk->is_return && number < state->abi->registers; number++) {
		uint64_t value = state_knows(state, number) ? state->regs.dwarf[number] : 0;
		int kind = value != state->regs.pc ? classify(walk, value) : WORD_DATA;
		if (kind < 0)
			return kind;
		if (kind != WORD_DATA && !starts_generated_function(walk, value))
			return 1;
	}
	return 0;
}

/* The function that a thread starts in never returns, but no stale address leads to its caller. */
static int step_in_file(struct stack_walk *walk, const struct unwind_rule *rule)
{
	const struct unwind_state *state = &walk->state;
	uint64_t slot = state->regs.sp;
	int kind = skip_data(walk, &slot, slot + MAX_FRAME_SIZE);
	int in_register = kind < 0 ? kind : has_return_in_register(walk);
	if (in_register < 0)
		return in_register;

	bool is_first = !in_register && (kind == WORD_RETURN || kind == WORD_OUTERMOST);
	bool is_proven = is_first && slot == frame_pointer_of(state) + state->abi->word_size;
	if (!is_proven && is_first && kind == WORD_OUTERMOST && (rule->flags & RULE_IS_GUESS) == 0)
		return (int)leave_at_depth(walk, slot - state->regs.sp, 0);

	/* If a callee was compiled without a frame pointer, the register is probably not ours. */
	bool callee_kept_none = walk->last_kind == FRAME_EPILOGUE || walk->last_kind == FRAME_ENTRY;
	if (!is_proven && callee_kept_none && (rule->flags & RULE_IS_GUESS) == 0) {
		walk->last_kind = FRAME_POINTER;
		return STEP_NO_RULE;
	}
	return (int)follow(walk, rule, is_proven);
}

/*
 * Outside a call, code that keeps a frame pointer may have yet to set it, or may have restored its
 * caller's. Then the top of the stack is the return address, or the frame pointer before that.
 * Returns an `enum frame_progress`, or a shortage.
 */
static int find_progress(struct stack_walk *walk, uint64_t *depth)
{
	const struct unwind_state *state = &walk->state;
	bool is_being_built =
		walk->last_kind != FRAME_CALL && (walk->last_flags & RULE_BUILDS_CALLER);
	if ((walk->is_return && !is_being_built) || frame_pointer_of(state) == state->regs.sp)
		return PROGRESS_IN_FRAME;

	uint64_t top;
	if (!read_word(walk, state->regs.sp, &top))
		return PROGRESS_UNKNOWN;
	*depth = top == frame_pointer_of(state) ? state->abi->word_size : 0;
	int kind = classify_slot(walk, state->regs.sp + *depth);
	if (kind <= WORD_DATA)
		return kind < 0 ? kind : PROGRESS_IN_FRAME;
	if (is_being_built)
		return PROGRESS_NO_FRAME;

	/* The word may be stale, and only the code can tell. */
	struct nearby_code nearby;
	uint64_t needed;
	walk_read_code(walk, &nearby);
	enum frame_progress progress = lookahead_progress(&nearby, state->abi, &needed);
	return progress == PROGRESS_NO_FRAME && needed != *depth ? PROGRESS_UNKNOWN : (int)progress;
}

/*
 * To drop surplus arguments, V8 pops the return address into a register. Only the code tells that
 * from a stale address there. Returns as find_progress() does.
 */
static int find_popped_return(struct stack_walk *walk, unsigned *holder)
{
	int in_register = has_return_in_register(walk);
	if (in_register <= 0)
		return in_register < 0 ? in_register : PROGRESS_IN_FRAME;

	struct nearby_code nearby;
	walk_read_code(walk, &nearby);
	if (lookahead_return_register(&nearby, walk->state.abi, holder))
		return PROGRESS_NO_FRAME;
	return nearby.size > nearby.pc_offset ? PROGRESS_IN_FRAME : PROGRESS_UNKNOWN;
}

static int step_in_generated_code(struct stack_walk *walk, const struct unwind_rule *rule)
{
	const struct unwind_state *state = &walk->state;
	uint64_t depth = 0;
	unsigned holder = 0;
	int progress = find_popped_return(walk, &holder);
	if (progress == PROGRESS_NO_FRAME)
		return (int)leave_by_register(walk, holder);
	if (progress == PROGRESS_IN_FRAME)
		progress = find_progress(walk, &depth);
	if (progress < 0)
		return progress;
	if (progress == PROGRESS_NO_FRAME)
		return (int)leave_at_depth(walk, depth, REGISTER_BIT(state->abi->fp));

	struct unproven_chain *chain = &walk->chain;
	uint64_t sp = state->regs.sp;
	uint64_t fp = frame_pointer_of(state);
	int error = sp != chain->end ? frame_pointer_settle(walk) : 0;
	if (error < 0)
		return error;
	enum step_result result = follow(walk, rule, progress == PROGRESS_IN_FRAME);
	if (result == STEP_DONE && (rule->flags & RULE_IN_V8) == 0) {
		if (chain->count == 0)
			*chain = (struct unproven_chain){ .sp = sp, .fp = fp };
		chain->count++;
		chain->end = state->regs.sp;
	}
	return (int)result;
}

int frame_pointer_step(struct stack_walk *walk, const struct unwind_rule *rule)
{
	/* Such code probably had unwind data, and keeps no frame pointer. */
	if (walk->code.lacks_file)
		return (int)follow(walk, rule, false);
	if (walk->code.unwinder == NULL || (rule->flags & RULE_IN_V8) != 0)
		return step_in_generated_code(walk, rule);
	return step_in_file(walk, rule);
}
