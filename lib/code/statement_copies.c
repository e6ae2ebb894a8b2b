/* SPDX-License-Identifier: BSD-2-Clause */
#include "code/statement_copies.h"

#include <string.h>

#include "base/error.h"
#include "code/function.h"

/* Each search for a loop may walk the whole function. */
#define MAX_LOOP_SEARCHES 64

/* How control has been seen to arrive at an instruction or a row. These are bits. */
enum arrival {
	FROM_OUTSIDE = 1,
	FROM_INSIDE = 2 /* it has passed a row of the line, and no marker of another statement */
};

struct step {
	const struct instruction *instruction;
	enum arrival arrival;
};

/* The rows of one file in one function, or without markers in one inlined instance. */
struct group {
	const struct statement *items; /* by vaddr */
	size_t count;
	uint32_t line;
	uint32_t column; /* of the line's first statement */
	uint8_t *arrivals;
};

struct walk {
	const struct group *group;
	const struct function *function;
	uint8_t *arrivals;	  /* for each instruction */
	const bool *is_jumped_to; /* the same, or NULL; no call is taken to return to those */
	unsigned at_labels;
	VECTOR(struct step) pending;
};

static bool is_wanted(const struct group *group, const struct statement *row)
{
	return row->line == group->line &&
	       (row->evidence != EVIDENCE_MARKER || row->column == group->column);
}

static enum arrival pass_row(const struct group *group, size_t index, enum arrival arrival)
{
	group->arrivals[index] |= (uint8_t)arrival;
	return is_wanted(group, &group->items[index]) ? FROM_INSIDE : FROM_OUTSIDE;
}

static int go_to(struct walk *walk, const struct instruction *instruction, enum arrival arrival)
{
	uint8_t *seen = &walk->arrivals[listing_index(&walk->function->listing, instruction)];
	if ((*seen & arrival) != 0)
		return 0;
	*seen |= (uint8_t)arrival;
	return VECTOR_PUSH(&walk->pending, (struct step){ instruction, arrival });
}

static int take_step(struct walk *walk, struct step step)
{
	const struct group *group = walk->group;
	uint64_t vaddr = step.instruction->vaddr;
	for (size_t i = VECTOR_BOUNDARY(group, row, row->vaddr < vaddr);
	     i < group->count && group->items[i].vaddr == vaddr; i++)
		step.arrival = pass_row(group, i, step.arrival);

	const struct listing *listing = &walk->function->listing;
	const struct instruction *next[MAX_SUCCESSORS];
	size_t count = listing_successors(listing, step.instruction, next);
	if (step.instruction->flow == FLOW_CALL && count > 0 && walk->is_jumped_to != NULL &&
	    walk->is_jumped_to[listing_index(listing, next[0])])
		return 0;

	int error = 0;
	while (error == 0 && count > 0)
		error = go_to(walk, next[--count], step.arrival);
	if (step.instruction->flow != FLOW_INDIRECT_JUMP || (walk->at_labels & step.arrival) != 0)
		return error;

	walk->at_labels |= step.arrival;
	VECTOR_FOR(label, &walk->function->labels.inside)
		if (error == 0)
			error = go_to(walk, listing_at(listing, *label), step.arrival);
	return error;
}

/* The start is marked in `arrivals` only if control comes back to it. */
static int walk_from(struct walk *walk, const struct instruction *start)
{
	int error = take_step(walk, (struct step){ start, FROM_OUTSIDE });
	while (error == 0 && walk->pending.count > 0)
		error = take_step(walk, walk->pending.items[--walk->pending.count]);
	free(walk->pending.items);
	return error;
}

static int walk_code(const struct group *group, const struct function *function,
		     const bool *is_jumped_to)
{
	const struct listing *listing = &function->listing;
	AUTO_FREE uint8_t *arrivals = calloc(listing->instructions.count, sizeof(*arrivals));
	if (arrivals == NULL)
		return fail_memory();

	struct walk walk = { .group = group,
			     .function = function,
			     .arrivals = arrivals,
			     .is_jumped_to = is_jumped_to };
	return walk_from(&walk, listing_at(listing, listing_entry(listing)));
}

/* Returns 1 if a row has the column of a chosen one, and runs in a loop that has none of those. */
static int is_copy_in_loop(const struct group *group, const struct function *function,
			   const bool *is_jumped_to, const struct statement *row)
{
	const struct listing *listing = &function->listing;
	AUTO_FREE uint8_t *arrivals = calloc(listing->instructions.count, sizeof(*arrivals));
	if (arrivals == NULL)
		return fail_memory();

	/* The walk stops at instructions that it takes for visited. */
	bool has_column = false;
	for (size_t i = 0; i < group->count; i++) {
		const struct instruction *site = listing_at(listing, group->items[i].vaddr);
		if (site == NULL || (group->arrivals[i] & FROM_OUTSIDE) == 0)
			continue;
		arrivals[listing_index(listing, site)] = FROM_OUTSIDE;
		has_column |= group->items[i].column == row->column;
	}
	const struct instruction *start = listing_at(listing, row->vaddr);
	if (!has_column || start == NULL)
		return 0;

	const struct group no_rows = { 0 };
	struct walk walk = { .group = &no_rows,
			     .function = function,
			     .arrivals = arrivals,
			     .is_jumped_to = is_jumped_to };
	int error = walk_from(&walk, start);
	return error < 0 ? error : arrivals[listing_index(listing, start)] != 0;
}

/* Without markers, a loop whose first pass was peeled off looks like more of that pass. */
static int add_copies_in_loops(const struct group *group, const struct function *function,
			       const bool *is_jumped_to)
{
	int result = 0;
	for (size_t i = 0, searches = 0; result >= 0 && i < group->count; i++) {
		const struct statement *row = &group->items[i];
		if (!row->follows_other_line || group->arrivals[i] != FROM_INSIDE ||
		    ++searches > MAX_LOOP_SEARCHES)
			continue;
		result = is_copy_in_loop(group, function, is_jumped_to, row);
		if (result > 0)
			group->arrivals[i] |= FROM_OUTSIDE;
	}
	return MIN(result, 0);
}

/*
 * What follows a call that does not return may be a later piece of the line, and is then reached by
 * a jump. So a path from a call to the goal of a jump counts only for rows that have no other.
 */
static int find_arrivals(const struct group *group, const struct function *function)
{
	const struct listing *listing = &function->listing;
	AUTO_FREE bool *is_jumped_to = calloc(listing->instructions.count, sizeof(*is_jumped_to));
	AUTO_FREE uint8_t *certain = calloc(group->count, sizeof(*certain));
	if (is_jumped_to == NULL || certain == NULL)
		return fail_memory();
	VECTOR_FOR(jump, &listing->instructions) {
		const struct instruction *goal =
			instruction_jumps(jump) ? listing_at(listing, jump->target) : NULL;
		if (goal != NULL)
			is_jumped_to[listing_index(listing, goal)] = true;
	}

	struct group strict = *group;
	strict.arrivals = certain;
	int error = walk_code(&strict, function, is_jumped_to);
	if (error == 0)
		error = walk_code(group, function, NULL);
	for (size_t i = 0; i < group->count; i++)
		if (certain[i] != 0 && group->items[i].evidence != EVIDENCE_MARKER)
			group->arrivals[i] = certain[i];
	return error < 0 ? error : add_copies_in_loops(group, function, is_jumped_to);
}

/* Rows that the walk did not reach, as in an exception's handler, are taken to run in order. */
static void walk_rest(const struct group *group)
{
	enum arrival arrival = FROM_OUTSIDE;
	for (size_t i = 0; i < group->count && group->items[i].evidence != EVIDENCE_MARKER; i++)
		if (group->arrivals[i] != 0)
			arrival = FROM_INSIDE;
	for (size_t i = 0; i < group->count; i++)
		if (group->arrivals[i] == 0)
			arrival = pass_row(group, i, arrival);
}

struct chooser {
	struct statement_search *search;
	struct target *target;
	const struct module *module;
	size_t kept;

	struct function function; /* the last one that was decoded */
	uint64_t function_vaddr;
	bool is_decoded;
};

static int decode(struct chooser *chooser, uint64_t function_vaddr)
{
	if (function_vaddr == chooser->function_vaddr)
		return 0;
	function_deinit(&chooser->function);
	int error =
		function_init(&chooser->function, chooser->target, chooser->module, function_vaddr);
	chooser->function_vaddr = function_vaddr;
	chooser->is_decoded = error == 0;
	return error_is_shortage(error) ? error : 0;
}

static bool is_inside_instruction(const struct chooser *chooser, uint64_t vaddr)
{
	const struct instruction *around =
		chooser->is_decoded ? listing_around(&chooser->function.listing, vaddr) : NULL;
	return around != NULL && around->vaddr != vaddr;
}

/* The chosen rows overwrite rows that have been dealt with. */
static int choose_in_group(struct chooser *chooser, const struct statement *rows, size_t count)
{
	AUTO_FREE uint8_t *arrivals = calloc(count, sizeof(*arrivals));
	if (arrivals == NULL)
		return fail_memory();
	struct group group = { rows, count, chooser->search->line, UINT32_MAX, arrivals };
	for (size_t i = 0; i < count; i++)
		if (rows[i].line == group.line)
			group.column = MIN(group.column, rows[i].column);

	int error = decode(chooser, rows->function_vaddr);
	if (error == 0 && chooser->is_decoded && count > 1)
		error = find_arrivals(&group, &chooser->function);
	if (error < 0)
		return error;
	walk_rest(&group);

	for (size_t i = 0; i < count; i++)
		if (is_wanted(&group, &rows[i]) && (arrivals[i] & FROM_OUTSIDE) != 0 &&
		    !is_inside_instruction(chooser, rows[i].vaddr))
			chooser->search->found.items[chooser->kept++] = rows[i];
	return 0;
}

static int compare_groups(const struct statement *a, const struct statement *b)
{
	int order = COMPARE(a->function_vaddr, b->function_vaddr);
	if (order == 0)
		order = COMPARE(a->body, b->body);
	return order != 0 ? order : strcmp(a->path, b->path);
}

static int compare_rows(const void *left, const void *right)
{
	const struct statement *a = left;
	const struct statement *b = right;
	int order = compare_groups(a, b);
	if (order == 0)
		order = COMPARE(a->vaddr, b->vaddr);
	return order != 0 ? order : COMPARE(a->order, b->order);
}

/* Assembly may have lines, and no function in its DWARF. */
static int find_function(struct object_file *object, struct statement *row)
{
	struct symbol symbol;
	int error = object_symbol_at(object, row->vaddr, &symbol);
	row->function_vaddr = error == 0 ? symbol.elf.st_value : row->vaddr;
	return error_ends_search(error) ? error : 0;
}

int statement_copies_choose(struct statement_search *search, struct target *target,
			    const struct module *module)
{
	int error = 0;
	VECTOR_FOR(row, &search->found)
		if (error == 0 && row->function_vaddr == 0)
			error = find_function(module->object, row);
	VECTOR_SORT(&search->found, compare_rows);

	struct chooser chooser = { .search = search, .target = target, .module = module };
	const struct statement *rows = search->found.items;
	for (size_t first = 0, end = 0; error == 0 && first < search->found.count; first = end) {
		while (end < search->found.count && compare_groups(&rows[first], &rows[end]) == 0)
			end++;
		error = choose_in_group(&chooser, &rows[first], end - first);
	}
	function_deinit(&chooser.function);
	search->found.count = chooser.kept;
	return error;
}
