/* SPDX-License-Identifier: BSD-2-Clause */
#include "code/function.h"

#include <inttypes.h>

#include "base/error.h"
#include "code/cold_parts.h"
#include "code/frame_state.h"
#include "object/function_extents.h"

/* Marks all that `start` leads to, and that is not marked yet. */
static int mark_from(struct function *function, const struct instruction *start, enum reach reach)
{
	const struct listing *listing = &function->listing;
	VECTOR(const struct instruction *) pending = { 0 };
	int error = VECTOR_PUSH(&pending, start);
	while (error == 0 && pending.count > 0) {
		const struct instruction *instruction = pending.items[--pending.count];
		if (function_reach(function, instruction) != REACH_NONE)
			continue;
		function->reach[listing_index(listing, instruction)] = (uint8_t)reach;

		const struct instruction *next[MAX_SUCCESSORS];
		for (size_t i = listing_successors(listing, instruction, next);
		     error == 0 && i > 0;)
			error = VECTOR_PUSH(&pending, next[--i]);
	}
	free(pending.items);
	return error;
}

static int mark_seen(struct function *function)
{
	const struct listing *listing = &function->listing;
	int error = mark_from(function, listing_at(listing, listing_entry(listing)), REACH_SEEN);
	VECTOR_FOR(label, &function->labels.inside)
		if (error == 0)
			error = mark_from(function, listing_at(listing, *label), REACH_SEEN);
	return error;
}

/* Returns 1 if exceptions, or a jump whose table we may have missed, can enter its code. */
static int has_unseen_edges(const struct function *function)
{
	const struct listing *listing = &function->listing;
	struct cfi_match match;
	int error = frames_match_at(listing->module->object, listing_entry(listing), &match);
	if (error != 0)
		return error == -ENOENT ? 0 : error;
	if (match.function.has_exception_table)
		return 1;

	VECTOR_FOR(jump, &listing->instructions) {
		if (jump->flow != FLOW_INDIRECT_JUMP ||
		    function_reach(function, jump) == REACH_NONE)
			continue;
		int state = frame_state_at(listing->module->object, jump->vaddr);
		if (state < 0 || state == FRAME_STATE_IN_PLACE)
			return MIN(state, 1);
	}
	return 0;
}

/* Unseen edges lead to code that has a frame. After a panic, Go resumes a function at a call. */
static int mark_presumed(struct function *function)
{
	struct object_file *object = function->listing.module->object;
	bool is_go = image_is_go(object_image(object));
	int unseen_edges = has_unseen_edges(function);
	int result = MIN(unseen_edges, 0);
	VECTOR_FOR(instruction, &function->listing.instructions) {
		if (result < 0 || function_reach(function, instruction) != REACH_NONE ||
		    instruction_may_be_padding(instruction))
			continue;
		result = unseen_edges ? frame_state_at(object, instruction->vaddr) : 0;
		if (result == FRAME_STATE_IN_PLACE || (is_go && instruction->flow == FLOW_CALL))
			result = mark_from(function, instruction, REACH_PRESUMED);
	}
	return MIN(result, 0);
}

/* A breakpoint in such a function could change what another instruction does or reads. */
static int check_overlaps(const struct function *function, const struct instruction *instruction)
{
	const struct listing *listing = &function->listing;
	const struct instruction *target = listing_around(listing, instruction->target);
	if (target != NULL && target->vaddr != instruction->target)
		return listing_refuse(listing, instruction->vaddr,
				      "it branches into the middle of an instruction");

	/* An offset that is added to a register lands in the function by chance, if at all. */
	const struct label_source *table = labels_named_by(&function->labels, listing, instruction);
	bool reads =
		instruction->accesses_constant && instruction->constant_kind != CONSTANT_GOT_OFFSET;
	if (!reads && (table == NULL || table->form == LABEL_ITSELF))
		return 0;
	uint64_t vaddr = labels_vaddr_named_by(&function->labels, listing, instruction);
	return listing_part_at(listing, vaddr) != NULL
		       ? listing_refuse(listing, vaddr, "it has data among its code")
		       : 0;
}

int function_init(struct function *function, struct target *target, const struct module *module,
		  uint64_t entry_vaddr)
{
	*function = (struct function){ 0 };
	int error = listing_init(&function->listing, target, module, entry_vaddr);
	if (error == 0)
		error = cold_parts_add(function);
	if (error < 0)
		return error;

	function->reach = calloc(function->listing.instructions.count, sizeof(*function->reach));
	error = function->reach != NULL ? mark_seen(function) : fail_memory();
	if (error == 0)
		error = mark_presumed(function);
	VECTOR_FOR(instruction, &function->listing.instructions)
		if (error == 0 && function_reach(function, instruction) != REACH_NONE)
			error = check_overlaps(function, instruction);
	return error;
}

void function_deinit(struct function *function)
{
	listing_deinit(&function->listing);
	labels_deinit(&function->labels);
	free(function->reach);
}

/* Padding that follows real code is real too, although it never runs. */
static bool is_certain(const struct function *function, const struct instruction *instruction)
{
	while (function_reach(function, instruction) == REACH_NONE &&
	       instruction_may_be_padding(instruction) &&
	       listing_index(&function->listing, instruction) > 0)
		instruction--;
	return function_reach(function, instruction) != REACH_NONE &&
	       instruction->flow != FLOW_UNKNOWN;
}

int function_check_offset(const struct function *function, uint64_t offset)
{
	const struct listing *listing = &function->listing;
	uint64_t entry_vaddr = listing_entry(listing);
	uint64_t size = listing->parts.items[0].end_vaddr - entry_vaddr;
	if (offset >= size)
		return fail(EILSEQ, "the function has only %#" PRIx64 " bytes", size);

	const struct instruction *around = listing_around(listing, entry_vaddr + offset);
	if (!is_certain(function, around))
		return fail(ENOEXEC,
			    "no known path of instructions leads there, so it may be data");
	uint64_t start = around->vaddr - entry_vaddr;
	if (start != offset)
		return fail(EILSEQ,
			    "it lies inside the instruction from +0x%" PRIx64 " to +%#" PRIx64,
			    start, start + around->size);
	return 0;
}
