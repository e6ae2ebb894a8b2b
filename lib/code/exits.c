/* SPDX-License-Identifier: BSD-2-Clause */
#include "code/exits.h"

#include <string.h>

#include "base/error.h"
#include "code/cold_parts.h"
#include "code/frame_state.h"
#include "code/label_flow.h"
#include "elf/offsets.h"
#include "elf/relocations.h"
#include "object/clone_suffix.h"
#include "object/function_extents.h"
#include "object/plt.h"

struct exit_search {
	struct exits *exits;
	struct function function;
	struct label_flow flow;
	const struct listing *listing;
	struct object_file *object;

	/* A label without a frame may be stored in memory, and come back as any pointer. */
	bool labels_escape;
	bool has_unreached_code;
};

static int refuse(const struct exit_search *search, const struct instruction *instruction,
		  const char *problem)
{
	return listing_refuse(search->listing, instruction->vaddr, problem);
}

static int add_exit(struct exit_search *search, const struct instruction *instruction,
		    enum proc_exit_kind kind, const char *callee)
{
	const struct listing *listing = search->listing;
	uint64_t bias = listing->module->info.bias;
	struct proc_exit exit = {
		.size = sizeof(exit),
		.addr = instruction->vaddr + bias,
		.kind = kind,
		.is_conditional = instruction->flow == FLOW_BRANCH,
		.is_cold = listing_part_at(listing, instruction->vaddr) != listing->parts.items,
		.callee_addr =
			instruction_jumps(instruction) ? instruction->target + bias : PROC_UNKNOWN,
		.callee = callee,
	};
	if (!offsets_from_vaddr(object_image(search->object), instruction->vaddr,
				&exit.file_offset))
		exit.file_offset = PROC_UNKNOWN;
	return VECTOR_PUSH(&search->exits->all, exit);
}

/* Assembly may go on in the middle of another function. That is a tail call if it stays there. */
static int check_shared_code(const struct exit_search *search, const struct instruction *jump,
			     uint64_t start_vaddr)
{
	CLEANUP(listing_deinit) struct listing other;
	int result =
		listing_init(&other, search->listing->target, search->listing->module, start_vaddr);
	if (result == 0)
		result = frame_state_at(search->object, jump->target);
	if (result < 0 && result != -ENOEXEC)
		return result;
	if (result != FRAME_STATE_AS_AT_ENTRY || listing_jumps_into(&other, search->listing))
		return refuse(search, jump, "it jumps into the middle of other code");
	return 0;
}

/* Gives the start of the function around `vaddr`, and its name if it starts right there. */
static int find_callee(struct object_file *object, uint64_t vaddr, uint64_t *start_vaddr,
		       const char **name)
{
	struct symbol symbol;
	int error = object_symbol_at(object, vaddr, &symbol);
	if (error == -ENOENT)
		return frames_function_at(object, vaddr, start_vaddr, &symbol.elf.st_size);
	if (error < 0)
		return error;
	*start_vaddr = symbol.elf.st_value;
	*name = *start_vaddr == vaddr ? symbol.name : NULL;
	return 0;
}

/* Returns 1 if `vaddr` lies in a `.cold` symbol, or one of clang's -fbasic-block-sections. */
static int is_in_part(struct object_file *object, uint64_t vaddr)
{
	struct symbol symbol;
	enum suffix_kind suffix;
	int error = object_symbol_at(object, vaddr, &symbol);
	if (error < 0)
		return error == -ENOENT ? 0 : error;
	error = suffix_kind_in(object, symbol.name, &suffix);
	return error < 0 ? error : suffix == SUFFIX_COLD || strstr(symbol.name, ".__part.") != NULL;
}

/*
 * A branch that is never taken may aim at an empty block, at the end of either part. A function
 * may start there too, and without unwind data it may be one that we do not know of.
 */
static int aims_at_nothing(const struct exit_search *search, const struct instruction *jump,
			   enum frame_state state)
{
	bool is_at_end = false;
	VECTOR_FOR(part, &search->listing->parts)
		is_at_end |= jump->target == part->end_vaddr;
	if (!is_at_end || state == FRAME_STATE_UNKNOWN)
		return cold_parts_named_at(search->listing, jump->target);

	uint64_t start_vaddr;
	const char *name;
	int error = find_callee(search->object, jump->target, &start_vaddr, &name);
	return error == -ENOENT || state == FRAME_STATE_IN_PLACE ? 1 : error;
}

static int examine_jump_out(struct exit_search *search, const struct instruction *jump)
{
	int state = frame_state_at(search->object, jump->vaddr);
	int result = state < 0 ? state : aims_at_nothing(search, jump, (enum frame_state)state);
	if (result != 0)
		return MIN(result, 0);
	if (state == FRAME_STATE_IN_PLACE)
		return refuse(search, jump, "it jumps out with its frame in place");

	/* A function may have been renamed since its cold part was named. */
	result = is_in_part(search->object, jump->target);
	if (result != 0)
		return result < 0 ? result
				  : refuse(search, jump, "it jumps to a part that may be its own");

	const struct plt_stub *stub;
	result = plt_stub_at(search->object, jump->target, &stub);
	if (result != -ENOENT)
		return result < 0 ? result : add_exit(search, jump, PROC_EXIT_PLT, stub->name);

	uint64_t start_vaddr = 0;
	const char *name = NULL;
	result = find_callee(search->object, jump->target, &start_vaddr, &name);
	if (result == -ENOENT)
		return refuse(search, jump, "it jumps to code that has no symbol or unwind data");
	if (result == 0 && start_vaddr != jump->target)
		result = check_shared_code(search, jump, start_vaddr);
	return result < 0 ? result : add_exit(search, jump, PROC_EXIT_DIRECT, name);
}

static int stop_at_slot(void *arg, const struct relocation *relocation)
{
	struct relocation *slot = arg;
	if (relocation->vaddr != slot->vaddr || !relocation_fills_got(relocation->kind))
		return 0;
	*slot = *relocation;
	return 1;
}

/* A slot for a function of the same object may have no relocation that names it. */
static int add_indirect_exit(struct exit_search *search, const struct instruction *jump)
{
	const struct image *image = object_image(search->object);
	struct relocation slot = { .vaddr = labels_vaddr_named_by(&search->function.labels,
								  search->listing, jump) };
	int found = slot.vaddr != 0 && jump->inputs == 0
			    ? relocations_each(image, stop_at_slot, &slot)
			    : 0;
	const char *name = NULL;
	int error = slot.row != 0 ? object_dynamic_name(search->object, slot.row, &name) : found;
	if (error < 0)
		return error;

	const GElf_Shdr *got = image_section_named(image, ".got");
	bool in_got = found || (got != NULL && slot.vaddr - got->sh_addr < got->sh_size);
	return add_exit(search, jump, in_got ? PROC_EXIT_GOT : PROC_EXIT_INDIRECT, name);
}

static int examine_indirect_jump(struct exit_search *search, const struct instruction *jump)
{
	enum jump_goal goal = label_flow_goal(&search->flow, jump);
	int state = goal != GOAL_LABEL ? frame_state_at(search->object, jump->vaddr) : 0;
	if (goal == GOAL_LABEL || state < 0)
		return state;

	if (state == FRAME_STATE_IN_PLACE) {
		bool has_goal = search->function.labels.sources.count > 0;
		for (size_t i = 0; !has_goal && i < search->listing->instructions.count; i++)
			has_goal = search->function.reach[i] == REACH_PRESUMED;
		return has_goal ? 0 : refuse(search, jump, "it jumps out with its frame in place");
	}
	if (goal == GOAL_EITHER || search->labels_escape || search->has_unreached_code ||
	    search->function.labels.has_foreign_table)
		return refuse(search, jump, "a tail call cannot be told from a jump to a label");
	return add_indirect_exit(search, jump);
}

static int examine_return(struct exit_search *search, const struct instruction *instruction)
{
	int state = frame_state_at(search->object, instruction->vaddr);
	if (state == FRAME_STATE_IN_PLACE)
		return refuse(search, instruction, "it returns with its frame in place");
	return state < 0 ? state : add_exit(search, instruction, PROC_EXIT_RETURN, NULL);
}

/* A function may end with a call that does not return, or with a trap, and then padding. */
static bool runs_past_end(const struct exit_search *search, const struct instruction *last)
{
	const struct listing *listing = search->listing;
	if (!instruction_has_next(last) ||
	    listing_part_at(listing, last->vaddr + last->size) != NULL)
		return false;
	while (last->flow == FLOW_PADDING && listing_index(listing, last) > 0)
		last--;
	return last->flow != FLOW_CALL && last->flow != FLOW_BREAKPOINT;
}

/* The return of a subroutine is not its function's. A call to the next instruction gets the pc. */
static bool calls_subroutine(const struct listing *listing, const struct instruction *call)
{
	return call->flow == FLOW_CALL && listing_part_at(listing, call->target) != NULL &&
	       call->target != listing_entry(listing) && call->target != call->vaddr + call->size;
}

static int examine(struct exit_search *search, const struct instruction *instruction)
{
	if (function_reach(&search->function, instruction) == REACH_NONE)
		return listing_may_leave(search->listing, instruction)
			       ? refuse(search, instruction,
					"no known path leads to what may be an exit or data")
			       : 0;

	if (instruction->flow == FLOW_UNKNOWN)
		return refuse(search, instruction, "it has an unknown instruction");
	if (calls_subroutine(search->listing, instruction))
		return refuse(search, instruction, "it calls into the middle of itself");
	if (runs_past_end(search, instruction))
		return refuse(search, instruction, "it runs past its end");
	if (instruction->flow == FLOW_RETURN)
		return examine_return(search, instruction);
	if (instruction->flow == FLOW_INDIRECT_JUMP)
		return examine_indirect_jump(search, instruction);
	return listing_jumps_out(search->listing, instruction)
		       ? examine_jump_out(search, instruction)
		       : 0;
}

/* Compilers use a table of offsets for nothing but the jump of a `switch`. */
static int note_label_risks(struct exit_search *search, const struct instruction *instruction)
{
	if (function_reach(&search->function, instruction) == REACH_NONE) {
		search->has_unreached_code |= instruction->flow == FLOW_NEXT;
		return 0;
	}

	const struct label_source *source =
		labels_named_by(&search->function.labels, search->listing, instruction);
	if (source == NULL || instruction->flow == FLOW_INDIRECT_JUMP ||
	    (source->form != LABEL_ITSELF && source->form != LABEL_POINTERS))
		return 0;
	int state = frame_state_at(search->object, source->first_label);
	search->labels_escape |= state != FRAME_STATE_IN_PLACE;
	return MIN(state, 0);
}

static int check_entry(struct object_file *object, uint64_t vaddr)
{
	int is_part = is_in_part(object, vaddr);
	int state = is_part < 0 ? is_part : frame_state_at(object, vaddr);
	if (is_part > 0 || state == FRAME_STATE_IN_PLACE)
		return fail(ENOEXEC, "it is not entered by a call");
	return MIN(state, 0);
}

static void search_deinit(struct exit_search *search)
{
	label_flow_deinit(&search->flow);
	function_deinit(&search->function);
}

int exits_init(struct exits *exits, struct target *target, const struct module *module,
	       uint64_t entry_vaddr)
{
	*exits = (struct exits){ 0 };
	CLEANUP(search_deinit)
	struct exit_search search = { .exits = exits,
				      .listing = &search.function.listing,
				      .object = module->object };
	int error = function_init(&search.function, target, module, entry_vaddr);
	if (error == 0)
		error = check_entry(module->object, entry_vaddr);
	if (error == 0 && search.function.doubtful_vaddr != 0)
		error = listing_refuse(search.listing, search.function.doubtful_vaddr,
				       "without symbols, there is no telling whose code lies");
	if (error == 0)
		error = label_flow_init(&search.flow, &search.function);
	for (size_t i = 0; error == 0 && i < search.listing->instructions.count; i++)
		error = note_label_risks(&search, &search.listing->instructions.items[i]);
	for (size_t i = 0; error == 0 && i < search.listing->instructions.count; i++)
		error = examine(&search, &search.listing->instructions.items[i]);
	return error;
}

void exits_deinit(struct exits *exits)
{
	free(exits->all.items);
}
