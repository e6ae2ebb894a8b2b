/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The danger is a call that never returns, as what follows it may be another function. So paths
 * that cross fewer calls are tried first. And since a function that calls has a frame, a path must
 * pop something after each call; one that has run into the next function's entry does not.
 * What errs all the same is mostly caught by the walk, which checks that the rule leads to code.
 */
#include "unwind/epilogue.h"

#include "base/error.h"
#include "elf/code_reader.h"

/* These bound the time that one address takes. */
#define MAX_INSTRUCTIONS 4096
#define MAX_PATHS	 256

#define NO_CALL INT64_MIN

/* Offsets are from the stack pointer at the pc. */
struct path {
	uint64_t vaddr;
	int64_t sp;
	int64_t highest_sp; /* what lies below has been popped, or was pushed on the way */
	int64_t highest_call_sp;
	unsigned calls;
	uint32_t overwritten; /* these two have a bit for each register */
	uint32_t popped;
	int32_t slots[32]; /* from where each was popped */
};

struct search {
	struct code_reader reader;
	VECTOR(struct path) paths; /* that have yet to be followed */
	VECTOR(uint64_t) starts;   /* of all paths so far */
	unsigned instructions;
};

static void search_deinit(struct search *search)
{
	free(search->paths.items);
	free(search->starts.items);
}

static int add_path(struct search *search, struct path path, uint64_t vaddr)
{
	VECTOR_FOR(start, &search->starts) {
		if (*start == vaddr)
			return 0;
	}
	if (search->starts.count == MAX_PATHS)
		return 0;
	path.vaddr = vaddr;
	int error = VECTOR_PUSH(&search->starts, vaddr);
	return error != 0 ? error : VECTOR_PUSH(&search->paths, path);
}

static struct path take_path(struct search *search)
{
	struct path *best = search->paths.items;
	VECTOR_FOR(path, &search->paths) {
		if (path->calls < best->calls)
			best = path;
	}
	struct path taken = *best;
	*best = search->paths.items[--search->paths.count];
	return taken;
}

static void note_pop(struct path *path, uint32_t bit)
{
	path->overwritten &= ~bit;
	if (path->sp == path->highest_sp && bit != 0) {
		path->popped |= bit;
		path->slots[__builtin_ctz(bit)] = (int32_t)path->sp;
	}
}

static void apply(struct path *path, const struct instruction *instruction)
{
	if (instruction->stack_effect == STACK_POP)
		note_pop(path, instruction->outputs);
	else if (instruction->flow != FLOW_PADDING)
		path->overwritten |= instruction->outputs;
	path->sp += instruction->stack_change;
	path->highest_sp = MAX(path->highest_sp, path->sp);
	path->vaddr += instruction->size;

	if (instruction->flow == FLOW_CALL) {
		path->calls++;
		path->highest_call_sp = MAX(path->highest_call_sp, path->sp);
	}
}

static bool can_return(const struct path *path)
{
	return path->sp == path->highest_sp && path->sp > path->highest_call_sp &&
	       path->sp < INT32_MAX;
}

/* Returns 1 at a return that fits the path. At any other transfer, it adds where that may lead. */
static int follow(struct search *search, struct path *path)
{
	struct instruction instruction;
	do {
		int error = search->instructions++ < MAX_INSTRUCTIONS
				    ? code_reader_decode(&search->reader, path->vaddr, &instruction)
				    : -ENOENT;
		if (error != 0)
			return error == -ENOENT ? 0 : error;
		if (instruction.flow == FLOW_RETURN)
			return can_return(path);
		if (instruction.stack_effect == STACK_UNKNOWN)
			return 0;
		apply(path, &instruction);
	} while (instruction.flow == FLOW_NEXT || instruction.flow == FLOW_PADDING);

	int error = 0;
	if (instruction.flow == FLOW_BRANCH || instruction.flow == FLOW_CALL)
		error = add_path(search, *path, path->vaddr);
	if (error == 0 && instruction_jumps(&instruction))
		error = add_path(search, *path, instruction.target);
	return error;
}

static struct row_location saved_at(int64_t slot, int64_t cfa)
{
	return (struct row_location){ .kind = LOCATION_SAVED, .offset = (uint64_t)(slot - cfa) };
}

static void fill_row(const struct frame_abi *abi, const struct path *path, struct unwind_row *row)
{
	int64_t cfa = path->sp + (int64_t)abi->word_size;
	*row = (struct unwind_row){
		.kind = FRAME_ENTRY,
		.return_register = abi->return_register,
		.preserved = abi->preserved & ~(uint64_t)path->overwritten,
		.cfa = { .kind = LOCATION_REGISTER, .base = abi->sp, .offset = (uint64_t)cfa },
	};
	for (unsigned number = 0; number < ARRAY_LEN(path->slots); number++)
		if ((path->popped & row->preserved & REGISTER_BIT(number)) != 0)
			row->registers[number] = saved_at(path->slots[number], cfa);
	row->registers[abi->return_register] = saved_at(path->sp, cfa);
}

int epilogue_row_at(const struct frame_abi *abi, const struct image *image, uint64_t pc_vaddr,
		    bool is_return, struct unwind_row *row)
{
	CLEANUP(search_deinit) struct search search = { .reader = { .image = image } };
	struct path path = { .highest_call_sp = is_return ? 0 : NO_CALL };
	int result = add_path(&search, path, pc_vaddr);
	while (result == 0 && search.paths.count > 0) {
		path = take_path(&search);
		result = follow(&search, &path);
	}
	if (result <= 0)
		return result < 0 ? result : -ENOENT;
	fill_row(abi, &path, row);
	return 0;
}
