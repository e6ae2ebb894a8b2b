/* SPDX-License-Identifier: BSD-2-Clause */
#include "code/label_flow.h"

#include "base/error.h"

/* The registers that hold a value which was derived from a label's source. */
struct label_registers {
	uint32_t on_some_path;
	uint32_t on_every_path;
	bool visited;
};

struct solver {
	struct label_flow *flow;
	const struct listing *listing;
	struct label_registers at_labels; /* which jump goes to which label is not known */
	VECTOR(const struct instruction *) pending;
};

/* Returns whether `into` has changed. Its bits change one way only, so the solver ends. */
static bool merge(struct label_registers *into, struct label_registers from)
{
	const struct label_registers old = *into;
	if (old.visited) {
		from.on_some_path |= old.on_some_path;
		from.on_every_path &= old.on_every_path;
	}
	*into = (struct label_registers){ from.on_some_path, from.on_every_path, true };
	return !old.visited || old.on_some_path != into->on_some_path ||
	       old.on_every_path != into->on_every_path;
}

static int flow_to(struct solver *solver, const struct instruction *instruction,
		   struct label_registers registers)
{
	size_t index = listing_index(solver->listing, instruction);
	return merge(&solver->flow->before[index], registers)
		       ? VECTOR_PUSH(&solver->pending, instruction)
		       : 0;
}

/* This serves for any instruction: what it computes is a label, or not, as a jump's goal is. */
enum jump_goal label_flow_goal(const struct label_flow *flow, const struct instruction *jump)
{
	if (flow->before == NULL)
		return GOAL_ELSEWHERE;
	const struct function *function = flow->function;
	struct label_registers before = flow->before[listing_index(&function->listing, jump)];
	if ((jump->inputs & before.on_every_path) != 0 ||
	    labels_named_by(&function->labels, &function->listing, jump) != NULL)
		return GOAL_LABEL;
	return (jump->inputs & before.on_some_path) != 0 ? GOAL_EITHER : GOAL_ELSEWHERE;
}

static int step(struct solver *solver, const struct instruction *instruction)
{
	const struct listing *listing = solver->listing;
	enum jump_goal goal = label_flow_goal(solver->flow, instruction);
	struct label_registers after = solver->flow->before[listing_index(listing, instruction)];
	after.on_some_path &= ~instruction->outputs;
	after.on_every_path &= ~instruction->outputs;
	if (goal != GOAL_ELSEWHERE)
		after.on_some_path |= instruction->outputs;
	if (goal == GOAL_LABEL)
		after.on_every_path |= instruction->outputs;

	int error = 0;
	const struct instruction *next[MAX_SUCCESSORS];
	for (size_t i = listing_successors(listing, instruction, next); error == 0 && i > 0;)
		error = flow_to(solver, next[--i], after);
	if (instruction->flow != FLOW_INDIRECT_JUMP || goal == GOAL_ELSEWHERE ||
	    !merge(&solver->at_labels, after))
		return error;
	VECTOR_FOR(label, &solver->flow->function->labels.inside)
		if (error == 0)
			error = flow_to(solver, listing_at(listing, *label), solver->at_labels);
	return error;
}

static int solve_from(struct solver *solver, const struct instruction *start)
{
	int error = flow_to(solver, start, (struct label_registers){ 0 });
	while (error == 0 && solver->pending.count > 0)
		error = step(solver, solver->pending.items[--solver->pending.count]);
	return error;
}

int label_flow_init(struct label_flow *flow, const struct function *function)
{
	*flow = (struct label_flow){ .function = function };
	if (function->labels.sources.count == 0)
		return 0;
	const struct listing *listing = &function->listing;
	flow->before = calloc(listing->instructions.count, sizeof(*flow->before));
	if (flow->before == NULL)
		return fail_memory();

	struct solver solver = { .flow = flow, .listing = listing };
	int error = solve_from(&solver, listing_at(listing, listing_entry(listing)));
	VECTOR_FOR(instruction, &listing->instructions)
		if (error == 0 && function_reach(function, instruction) != REACH_NONE &&
		    !flow->before[listing_index(listing, instruction)].visited)
			error = solve_from(&solver, instruction);
	free(solver.pending.items);
	return error;
}

void label_flow_deinit(struct label_flow *flow)
{
	free(flow->before);
}
