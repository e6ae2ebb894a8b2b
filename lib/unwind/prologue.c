/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Where paths disagree, nothing is known. Two kinds of path are less sure than the rest, and so
 * cannot overrule it: one that goes on after a call, which may never return, and one that starts at
 * code which only a jump table can reach.
 */
#include "unwind/prologue.h"

#include <string.h>

#include "base/error.h"
#include "elf/code_reader.h"
#include "unwind/conventions.h"
#include "unwind/frame_contents.h"

#define MAX_FUNCTION_SIZE (256 * KIB)
#define MAX_BLOCKS	  (32 * KIB)

/* How often an analysis may look at a block or an instruction. Jumps can make that quadratic. */
#define MAX_STEPS (4 * MIB)

#define NO_RULE UINT32_MAX

/* Instructions that are entered only at the first. */
struct block {
	size_t first;
	size_t end;
	bool is_reached;
	bool is_pending;
	bool is_settled; /* it is reached without a jump table, so those cannot change it */
	bool has_return; /* it is reached by a return from the call before it, if by nothing else */
	struct frame_contents contents; /* at its start */
};

struct analysis {
	const struct frame_abi *abi;
	const struct prologue_query *query;
	VECTOR(struct instruction) code;
	VECTOR(struct block) blocks;
	size_t next_pending; /* no earlier block is pending */
	size_t pending_count;
	size_t steps;

	bool calls_move_sp;   /* some callee pops its arguments */
	bool is_unbalanced;   /* a return does not find its address */
	bool starts_in_frame; /* it leaves a frame that it has not made */
	bool builds_callers_frame;
	bool has_frame;
	bool has_table;
	struct frame_contents at_tables; /* what all indirect jumps have in common */
};

static void analysis_deinit(struct analysis *analysis)
{
	free(analysis->code.items);
	free(analysis->blocks.items);
}

static int decode_all(struct analysis *analysis)
{
	const struct prologue_query *query = analysis->query;
	struct code_reader reader = { .image = query->image };
	struct instruction instruction;
	for (uint64_t offset = 0; offset < query->size; offset += instruction.size) {
		int error = code_reader_decode(&reader, query->vaddr + offset, &instruction);
		if (error == 0)
			error = VECTOR_PUSH(&analysis->code, instruction);
		if (error != 0)
			return error;
	}
	return 0;
}

/* Returns the count of instructions if none starts there. */
static size_t index_at(const struct analysis *analysis, uint64_t vaddr)
{
	size_t index = VECTOR_BOUNDARY(&analysis->code, item, item->vaddr < vaddr);
	return index < analysis->code.count && analysis->code.items[index].vaddr == vaddr
		       ? index
		       : analysis->code.count;
}

/* V8 and Go put a breakpoint after a call that does not return. */
static bool goes_on(const struct instruction *instruction)
{
	return instruction_has_next(instruction) && instruction->flow != FLOW_BREAKPOINT;
}

/* Padding stays with the block before it. Fails with -ENOENT if there are too many. */
static int find_blocks(struct analysis *analysis)
{
	const struct instruction *code = analysis->code.items;
	size_t count = analysis->code.count;
	AUTO_FREE bool *is_target = calloc(count + 1, sizeof(*is_target));
	if (is_target == NULL)
		return fail_memory();
	for (size_t i = 0; i < count; i++)
		if (instruction_jumps(&code[i]))
			is_target[index_at(analysis, code[i].target)] = true;

	bool has_ended = false;
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || is_target[i] ||
		    (has_ended && !instruction_may_be_padding(&code[i]))) {
			if (analysis->blocks.count == MAX_BLOCKS)
				return -ENOENT;
			int error = VECTOR_PUSH(&analysis->blocks, (struct block){ .first = i });
			if (error < 0)
				return error;
			has_ended = false;
		}
		has_ended |= !goes_on(&code[i]);
		analysis->blocks.items[analysis->blocks.count - 1].end = i + 1;
	}
	return 0;
}

static void reach(struct analysis *analysis, struct block *block,
		  const struct frame_contents *contents)
{
	if (block->is_settled || (block->is_reached && !contents_merge(&block->contents, contents)))
		return;
	if (!block->is_reached)
		block->contents = *contents;
	analysis->pending_count += !block->is_pending;
	block->is_reached = block->is_pending = true;
	analysis->next_pending =
		MIN(analysis->next_pending, (size_t)(block - analysis->blocks.items));
}

static void reach_by_return(struct analysis *analysis, struct block *block,
			    const struct frame_contents *contents)
{
	int32_t sp = contents->values[analysis->abi->sp];
	int32_t known_sp = block->contents.values[analysis->abi->sp];
	if (!block->is_reached) {
		block->has_return = true;
		block->contents = *contents;
	} else if (sp == known_sp || sp == VALUE_UNKNOWN || known_sp == VALUE_UNKNOWN) {
		reach(analysis, block, contents);
	}
}

static void reach_target(struct analysis *analysis, uint64_t vaddr,
			 const struct frame_contents *contents)
{
	size_t index = index_at(analysis, vaddr);
	size_t number = VECTOR_BOUNDARY(&analysis->blocks, block, block->first < index);

	/* A jump to the entry is a tail call. */
	if (index != 0 && number < analysis->blocks.count)
		reach(analysis, &analysis->blocks.items[number], contents);
}

static void apply(const struct analysis *analysis, struct frame_contents *contents,
		  const struct instruction *instruction)
{
	contents_apply(contents, analysis->abi, analysis->query->preserved, instruction);
	if (instruction->flow == FLOW_CALL && analysis->calls_move_sp)
		contents->values[analysis->abi->sp] = VALUE_UNKNOWN;
}

/* Notes what an instruction tells of the whole function. */
static void inspect(struct analysis *analysis, const struct frame_contents *contents,
		    const struct instruction *instruction)
{
	const struct frame_abi *abi = analysis->abi;
	int32_t sp = contents->values[abi->sp];
	int32_t slot = contents->slots[abi->return_register];
	if (instruction->flow == FLOW_RETURN && sp != VALUE_UNKNOWN && slot != VALUE_UNKNOWN)
		analysis->is_unbalanced |= sp != slot;
	else if (instruction->stack_effect == STACK_UNKNOWN &&
		 instruction->move.kind != MOVE_NONE && instruction->move.base == abi->fp)
		analysis->starts_in_frame |= contents_is_original(contents, abi->fp);
	if (slot == VALUE_UNKNOWN && contents->slots[abi->fp] == -(int32_t)abi->word_size)
		analysis->builds_callers_frame |= contents_has_frame_pointer(contents, abi);

	analysis->has_frame |= sp != -(int32_t)abi->word_size;

	/* A jump through a variable is a tail call. */
	if (instruction->flow == FLOW_INDIRECT_JUMP &&
	    instruction->constant_kind != CONSTANT_VADDR) {
		if (!analysis->has_table)
			analysis->at_tables = *contents;
		contents_merge(&analysis->at_tables, contents);
		analysis->has_table = true;
	}
}

static void follow(struct analysis *analysis, struct block *block)
{
	struct frame_contents contents = block->contents;
	bool follows_call = false;
	for (size_t i = block->first; i < block->end; i++) {
		const struct instruction *instruction = &analysis->code.items[i];
		inspect(analysis, &contents, instruction);
		apply(analysis, &contents, instruction);
		if (instruction_jumps(instruction))
			reach_target(analysis, instruction->target, &contents);
		if (!goes_on(instruction))
			return;
		if (instruction->flow != FLOW_PADDING)
			follows_call = instruction->flow == FLOW_CALL;
	}
	if (block->end < analysis->code.count)
		(follows_call ? reach_by_return : reach)(analysis, block + 1, &contents);
}

static bool has_given_up(const struct analysis *analysis)
{
	return analysis->steps > MAX_STEPS;
}

static void follow_pending(struct analysis *analysis)
{
	for (; analysis->pending_count > 0 && !has_given_up(analysis); analysis->steps++) {
		struct block *block = &analysis->blocks.items[analysis->next_pending++];
		if (block->is_pending) {
			block->is_pending = false;
			analysis->pending_count--;
			analysis->steps += block->end - block->first;
			follow(analysis, block);
		}
	}
	analysis->next_pending = SIZE_MAX;
}

static void follow_from(struct analysis *analysis, struct block *start,
			const struct frame_contents *contents)
{
	reach(analysis, start, contents);
	follow_pending(analysis);
	for (bool has_more = true; has_more && !has_given_up(analysis);) {
		has_more = false;
		analysis->steps += analysis->blocks.count;
		VECTOR_FOR(block, &analysis->blocks) {
			if (block->has_return && !block->is_reached) {
				reach(analysis, block, &block->contents);
				follow_pending(analysis);
				has_more = true;
			}
		}
	}
}

static void follow_from_entry(struct analysis *analysis)
{
	struct frame_contents contents;
	(analysis->starts_in_frame ? contents_init_in_frame : contents_init)(&contents,
									     analysis->abi);
	VECTOR_FOR(block, &analysis->blocks)
		*block = (struct block){ .first = block->first, .end = block->end };
	analysis->is_unbalanced = analysis->has_table = false;
	follow_from(analysis, analysis->blocks.items, &contents);
}

static void follow_from_tables(struct analysis *analysis)
{
	const struct frame_contents contents = analysis->at_tables;
	bool started_in_frame = analysis->starts_in_frame;
	VECTOR_FOR(block, &analysis->blocks)
		block->is_settled = block->is_reached;
	VECTOR_FOR(block, &analysis->blocks) {
		if (!block->is_reached) {
			reach(analysis, block, block->has_return ? &block->contents : &contents);
			follow_pending(analysis);
		}
	}
	if (analysis->is_unbalanced || analysis->starts_in_frame != started_in_frame)
		VECTOR_FOR(block, &analysis->blocks)
			block->is_reached = block->is_settled;
	analysis->starts_in_frame = started_in_frame;
}

/* An indirect jump outside the function's frame may be a tail call, and tells nothing of it. */
static bool has_jump_table(const struct analysis *analysis)
{
	const struct frame_abi *abi = analysis->abi;
	bool is_outside = analysis->at_tables.values[abi->sp] == -(int32_t)abi->word_size;
	return analysis->has_table && !analysis->query->may_end_earlier &&
	       !(analysis->has_frame && is_outside);
}

/* Returns false if the function does not behave like one, or is too tangled. */
static bool follow_all(struct analysis *analysis)
{
	follow_from_entry(analysis);
	if (analysis->starts_in_frame)
		follow_from_entry(analysis);
	if (analysis->is_unbalanced) {
		analysis->calls_move_sp = true;
		follow_from_entry(analysis);
	}
	if (analysis->is_unbalanced)
		return false;
	if (has_jump_table(analysis))
		follow_from_tables(analysis);
	return !has_given_up(analysis);
}

static const struct unwind_rule *rule_of(const struct function_rules *rules, uint32_t position)
{
	return position != NO_RULE ? (const struct unwind_rule *)&rules->words.items[position]
				   : NULL;
}

/* `rule` is NULL for code that has none. */
static int add_run(struct function_rules *rules, uint64_t vaddr, const struct unwind_rule *rule)
{
	size_t count = rules->runs.count;
	const struct unwind_rule *last =
		count > 0 ? rule_of(rules, rules->runs.items[count - 1].position) : NULL;
	if (rule == NULL || last == NULL
		    ? rule == last
		    : rule->size == last->size && memcmp(rule, last, rule->size) == 0)
		return 0;

	struct rule_run run = { (uint32_t)(vaddr - rules->vaddr), NO_RULE };
	if (rule != NULL) {
		size_t words = rule->size / sizeof(uint64_t);
		int error = VECTOR_RESERVE(&rules->words, words);
		if (error < 0)
			return error;
		run.position = (uint32_t)rules->words.count;
		memcpy(&rules->words.items[run.position], rule, rule->size);
		rules->words.count += words;
	}
	return VECTOR_PUSH(&rules->runs, run);
}

static const struct unwind_rule *build_rule(const struct analysis *analysis,
					    const struct frame_contents *contents,
					    union rule_buffer *buffer)
{
	const struct frame_abi *abi = analysis->abi;

	/* musl's sigsetjmp() moves it off the stack, so no search there can prove anything. */
	if (!contents_has_return_address(contents, abi)) {
		rule_from_layout(abi, &abi->by_pointer, buffer);
		rule_add_flags(&buffer->rule, RULE_IS_GUESS);
		return &buffer->rule;
	}

	/* The frame may be that of a caller, so leave the proof to the walk. */
	if (analysis->starts_in_frame && contents_has_frame_pointer(contents, abi))
		return rule_from_layout(abi, &abi->by_pointer, buffer);

	struct unwind_row row;
	if (!contents_to_row(contents, abi, analysis->query->preserved, &row) ||
	    !rule_from_row(abi, &row, buffer))
		return NULL;
	return &buffer->rule;
}

static int add_block(const struct analysis *analysis, const struct block *block,
		     struct function_rules *rules)
{
	struct frame_contents contents = block->contents;
	bool is_reached = block->is_reached;
	int error = 0;
	for (size_t i = block->first; error == 0 && i < block->end; i++) {
		const struct instruction *instruction = &analysis->code.items[i];
		if (instruction->flow == FLOW_CALL && instruction->stack_change == 0)
			contents_apply(&contents, analysis->abi, analysis->query->preserved,
				       instruction);
		union rule_buffer buffer;
		error = add_run(rules, instruction->vaddr,
				is_reached ? build_rule(analysis, &contents, &buffer) : NULL);
		apply(analysis, &contents, instruction);
		is_reached &= goes_on(instruction);
	}
	return error;
}

static int fill(struct analysis *analysis, struct function_rules *rules)
{
	int error = decode_all(analysis);
	if (error == 0)
		error = find_blocks(analysis);
	if (error != 0 || !follow_all(analysis))
		return error == -ENOENT ? 0 : error;
	VECTOR_FOR(block, &analysis->blocks)
		if (error == 0)
			error = add_block(analysis, block, rules);

	/* V8's baseline code calls a function to have its frame built. */
	VECTOR_FOR(run, &rules->runs)
		if (analysis->builds_callers_frame && run->position != NO_RULE)
			rule_add_flags((struct unwind_rule *)&rules->words.items[run->position],
				       RULE_BUILDS_CALLER);
	return error;
}

int function_rules_create(const struct frame_abi *abi, const struct prologue_query *query,
			  struct function_rules **rules)
{
	*rules = calloc(1, sizeof(**rules));
	if (*rules == NULL)
		return fail_memory();
	(*rules)->vaddr = query->vaddr;
	if (query->size == 0 || query->size > MAX_FUNCTION_SIZE)
		return 0;

	CLEANUP(analysis_deinit) struct analysis analysis = { .abi = abi, .query = query };
	int error = fill(&analysis, *rules);
	if (error < 0)
		function_rules_destroy(TAKE(*rules));
	return error;
}

void function_rules_destroy(struct function_rules *rules)
{
	if (rules == NULL)
		return;
	free(rules->runs.items);
	free(rules->words.items);
	free(rules);
}

const struct unwind_rule *function_rules_at(const struct function_rules *rules, uint64_t vaddr)
{
	size_t next = VECTOR_BOUNDARY(&rules->runs, run, run->offset <= vaddr - rules->vaddr);
	return next > 0 ? rule_of(rules, rules->runs.items[next - 1].position) : NULL;
}
