/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The danger is a call that never returns, as what follows it may be a piece of another function,
 * with another frame. So a path crosses a call only if the callee has a path to a return itself.
 * An import cannot be looked into, and takes a symbol which says that the caller goes on. And since
 * a function that calls has a frame, a path must pop something after each call.
 */
#include "unwind/epilogue.h"

#include "base/error.h"
#include "elf/code_reader.h"

/* These bound the time that one address takes. */
#define MAX_INSTRUCTIONS 8192
#define MAX_PATHS	 256
#define MAX_CALL_DEPTH	 6

#define MAX_CALL_SIZE 7 /* without prefixes */
#define MAX_BRANCH    (8 * KIB)

#define NO_CALL INT64_MIN

/* Offsets are from the stack pointer at the pc, or else from the frame pointer there. */
struct path {
	uint64_t vaddr;
	uint64_t callee; /* the path exists only if this function returns; or 0 */
	int64_t sp;
	int64_t highest_sp; /* what lies below has been popped, or was pushed on the way */
	int64_t highest_call_sp;
	unsigned calls;
	bool uses_frame_pointer; /* it has set the stack pointer from that */
	bool is_sp_lost;	 /* it has aligned the stack, or taken an unknown amount of it */
	bool has_own_frame;	 /* it has set the frame pointer, to `fp` */
	int64_t fp;
	uint32_t overwritten; /* these two have a bit for each register */
	uint32_t popped;
	int32_t slots[32]; /* from where each was popped */
};

/* What the searches of a function and of its callees share. */
struct code {
	const struct frame_abi *abi;
	const struct epilogue_query *query;
	struct code_reader reader;
	unsigned instructions;
	unsigned call_depth;
};

struct search {
	struct code *code;
	VECTOR(struct path) paths; /* that have yet to be followed */
	VECTOR(uint64_t) starts;   /* of those that have been */
};

static void search_deinit(struct search *search)
{
	free(search->paths.items);
	free(search->starts.items);
}

static int add_path(struct search *search, struct path path, uint64_t vaddr, uint64_t callee)
{
	path.vaddr = vaddr;
	path.callee = callee;
	return search->paths.count < MAX_PATHS ? VECTOR_PUSH(&search->paths, path) : 0;
}

static bool has_followed(const struct search *search, uint64_t vaddr)
{
	VECTOR_FOR(start, &search->starts) {
		if (*start == vaddr)
			return true;
	}
	return false;
}

/* Paths that cross fewer calls come first, as they have less to prove. */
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
	if (path->sp == path->highest_sp && !path->is_sp_lost && bit != 0) {
		path->popped |= bit;
		path->slots[__builtin_ctz(bit)] = (int32_t)path->sp;
	}
}

/* Sets the stack pointer to the frame pointer plus `offset`. Returns false if that is not known. */
static bool restore_sp(const struct frame_abi *abi, struct path *path, int64_t offset)
{
	path->is_sp_lost = false;
	if (path->has_own_frame) {
		path->sp = path->fp + offset;
		return true;
	}
	if (((path->overwritten | path->popped) & REGISTER_BIT(abi->fp)) != 0)
		return false;
	path->uses_frame_pointer = true;
	path->overwritten |= path->popped;
	path->popped = 0;
	path->sp = path->highest_sp = offset;
	path->highest_call_sp = NO_CALL;
	return true;
}

/* i386 code calls a function just to learn its own address, and needs no frame for that. */
static bool needs_frame(const struct frame_abi *abi, const struct instruction *call)
{
	return !abi->pushes_arguments || call->target == 0;
}

/* Returns false if the path has lost track of the frame for good. */
static bool apply(const struct frame_abi *abi, struct path *path,
		  const struct instruction *instruction)
{
	const struct move *move = &instruction->move;
	bool leaves = move->kind == MOVE_LEAVE;
	if (leaves || (move->kind == MOVE_COPY && move->reg == abi->sp && move->base == abi->fp)) {
		if (!restore_sp(abi, path, move->offset))
			return false;
	} else if (move->kind == MOVE_COPY && move->reg == abi->sp && move->base == abi->sp) {
		path->sp += move->offset;
	} else if (instruction->stack_effect == STACK_UNKNOWN) {
		path->is_sp_lost = true;
	}

	if ((instruction->outputs & REGISTER_BIT(abi->fp)) != 0) {
		path->has_own_frame =
			move->kind == MOVE_COPY && move->base == abi->sp && !path->is_sp_lost;
		path->fp = path->sp + move->offset;
	}
	if (instruction->stack_effect == STACK_POP || leaves)
		note_pop(path, instruction->outputs);
	else if (instruction->flow != FLOW_PADDING)
		path->overwritten |= instruction->outputs;
	path->sp += leaves ? (int64_t)abi->word_size : instruction->stack_change;
	if (!path->is_sp_lost)
		path->highest_sp = MAX(path->highest_sp, path->sp);
	path->vaddr += instruction->size;

	path->calls += instruction->flow == FLOW_CALL;
	if (instruction->flow == FLOW_CALL && needs_frame(abi, instruction) && !path->is_sp_lost)
		path->highest_call_sp = MAX(path->highest_call_sp, path->sp);
	return true;
}

static bool can_return(const struct path *path)
{
	return !path->is_sp_lost && path->sp >= 0 && path->sp == path->highest_sp &&
	       path->sp > path->highest_call_sp && path->sp < INT32_MAX;
}

/*
 * No jump table is reached through a variable, or after the caller's registers are restored. They
 * are not all restored yet if the jump goes through one of them.
 */
static bool is_tail_call(const struct search *search, const struct path *path,
			 const struct instruction *jump)
{
	uint64_t preserved = search->code->abi->preserved;
	return search->code->call_depth == 0 && jump->flow == FLOW_INDIRECT_JUMP &&
	       (jump->inputs & preserved) == 0 &&
	       ((jump->constant_kind == CONSTANT_VADDR && path->calls == 0) ||
		(path->popped & preserved) != 0);
}

/* A PLT stub starts with a jump through a variable, or with a mark for such jumps before that. */
static bool calls_import(struct code *code, const struct instruction *call)
{
	if (call->target == 0)
		return call->constant_kind == CONSTANT_VADDR;
	struct instruction next = { .vaddr = call->target };
	for (unsigned i = 0; i < 2; i++) {
		if (code_reader_decode(&code->reader, next.vaddr + next.size, &next) != 0)
			return false;
		if (next.flow != FLOW_NEXT && next.flow != FLOW_PADDING)
			break;
	}
	return next.flow == FLOW_INDIRECT_JUMP;
}

/*
 * A call through a register is taken to return. If an import does not, the function's next block
 * has the same frame, unless arguments were pushed.
 */
static int add_path_after_call(struct search *search, const struct path *path,
			       const struct instruction *call)
{
	const struct epilogue_query *query = search->code->query;
	uint64_t next = call->vaddr + call->size;
	if (!calls_import(search->code, call))
		return add_path(search, *path, next, call->target);

	bool has_arguments = search->code->call_depth == 0 &&
			     (path->sp < path->highest_sp || search->code->abi->pushes_arguments);
	int goes_on = has_arguments ? 0 : query->function_covers(query->arg, call->vaddr, next);
	return goes_on > 0 ? add_path(search, *path, next, 0) : goes_on;
}

/* A branch that is never taken, as for __builtin_unreachable(), may go to an empty .cold part. */
static bool is_near_branch(const struct instruction *instruction)
{
	return instruction->flow == FLOW_BRANCH &&
	       instruction->target - instruction->vaddr + MAX_BRANCH < 2 * MAX_BRANCH;
}

/* Returns 1 at an exit that fits the path. At any other transfer, it adds where that may lead. */
static int follow(struct search *search, struct path *path)
{
	struct code *code = search->code;
	struct instruction instruction;
	do {
		int error = code->instructions++ < MAX_INSTRUCTIONS
				    ? code_reader_decode(&code->reader, path->vaddr, &instruction)
				    : -ENOENT;
		if (error != 0)
			return error == -ENOENT ? 0 : error;
		if (instruction.flow == FLOW_RETURN || is_tail_call(search, path, &instruction))
			return can_return(path) &&
			       (code->call_depth == 0 || !instruction.pops_arguments);
		if (!apply(code->abi, path, &instruction))
			return 0;
	} while (instruction.flow == FLOW_NEXT || instruction.flow == FLOW_PADDING);

	if (instruction.flow == FLOW_CALL && instruction.stack_change != 0)
		return add_path(search, *path, path->vaddr, 0);
	if (instruction.flow == FLOW_CALL)
		return add_path_after_call(search, path, &instruction);
	int error = instruction.flow == FLOW_BRANCH ? add_path(search, *path, path->vaddr, 0) : 0;
	if (error == 0 && (instruction.flow == FLOW_JUMP || is_near_branch(&instruction)))
		error = add_path(search, *path, instruction.target, 0);
	return error;
}

static int may_return(struct code *code, uint64_t function);

/* Follows the paths of a search. Returns 1 and the first that reaches an exit, or 0. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_CALL_DEPTH bounds it */
static int find_exit(struct search *search, struct path *path)
{
	int result = 0;
	while (result == 0 && search->paths.count > 0) {
		*path = take_path(search);
		if (has_followed(search, path->vaddr))
			continue;
		result = path->callee != 0 ? may_return(search->code, path->callee) : 1;
		if (result <= 0)
			continue;
		result = VECTOR_PUSH(&search->starts, path->vaddr);
		if (result == 0)
			result = follow(search, path);
	}
	return result;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static int may_return(struct code *code, uint64_t function)
{
	if (code->call_depth == MAX_CALL_DEPTH)
		return 0;
	CLEANUP(search_deinit) struct search search = { .code = code };
	struct path path = { .highest_call_sp = NO_CALL };
	int result = add_path(&search, path, function, 0);
	code->call_depth++;
	if (result == 0)
		result = find_exit(&search, &path);
	code->call_depth--;
	return result;
}

/*
 * Finds the call that ends at a return address. Read backwards, code is ambiguous: the end of a
 * direct call may look like a whole indirect one. So the longest reading counts.
 */
static int add_path_after_return(struct search *search, uint64_t pc_vaddr)
{
	for (unsigned size = MAX_CALL_SIZE; size > 0; size--) {
		struct instruction call;
		int error = code_reader_decode(&search->code->reader, pc_vaddr - size, &call);
		if (error_is_shortage(error))
			return error;
		if (error != 0 || call.flow != FLOW_CALL || call.size != size)
			continue;
		const struct path path = { .highest_call_sp = needs_frame(search->code->abi, &call)
								      ? 0
								      : NO_CALL };
		return add_path_after_call(search, &path, &call);
	}
	return 0;
}

static struct row_location saved_at(int64_t slot, int64_t cfa)
{
	return (struct row_location){ .kind = LOCATION_SAVED, .offset = (uint64_t)(slot - cfa) };
}

static void fill_row(const struct frame_abi *abi, const struct path *path, struct unwind_row *row)
{
	int64_t cfa = path->sp + (int64_t)abi->word_size;
	*row = (struct unwind_row){
		.kind = FRAME_EPILOGUE,
		.return_register = abi->return_register,
		.preserved = abi->preserved & ~(uint64_t)path->overwritten,
		.cfa = { .kind = LOCATION_REGISTER,
			 .base = path->uses_frame_pointer ? abi->fp : abi->sp,
			 .offset = (uint64_t)cfa },
	};
	for (unsigned number = 0; number < ARRAY_LEN(path->slots); number++)
		if ((path->popped & row->preserved & REGISTER_BIT(number)) != 0)
			row->registers[number] = saved_at(path->slots[number], cfa);
	row->registers[abi->return_register] = saved_at(path->sp, cfa);
}

int epilogue_rule(const struct frame_abi *abi, const struct epilogue_query *query,
		  union rule_buffer *buffer)
{
	struct code code = { .abi = abi, .query = query, .reader = { .image = query->image } };
	CLEANUP(search_deinit) struct search search = { .code = &code };
	struct path path = { .highest_call_sp = NO_CALL };
	int result = query->is_return ? add_path_after_return(&search, query->pc_vaddr)
				      : add_path(&search, path, query->pc_vaddr, 0);
	if (result == 0)
		result = find_exit(&search, &path);
	if (result <= 0)
		return result < 0 ? result : -ENOENT;

	struct unwind_row row;
	fill_row(abi, &path, &row);
	return rule_from_row(abi, &row, buffer) ? 0 : -ENOENT;
}
