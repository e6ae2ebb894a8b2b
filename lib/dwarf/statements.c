/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/statements.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "dwarf/line_program.h"
#include "dwarf/unit_code.h"

enum {
	NO_WANTED_FILE = 1
};

/* What is kept of a `struct body`. */
struct scope {
	uint64_t entry_vaddr;
	uint32_t function;    /* the index of the outermost scope around it */
	unsigned in_scope;    /* a bit for each enum evidence that it has of the wanted line */
	unsigned in_function; /* the same for all scopes whose `function` this is */
	int marker_votes;     /* of the statement rows in all those scopes; see count_vote() */
};

struct unit_search {
	struct statement_search *search;
	struct units *units;
	struct unit *unit;

	struct line_program program;
	struct arena paths;
	VECTOR(const char *) wanted; /* for each file, its path if it is wanted, or else NULL */

	VECTOR(struct statement) rows; /* of the wanted files */
	size_t sequence_row;	       /* the first of them in the current sequence */
	uint64_t sequence_vaddr;
	bool in_sequence;
	struct line_row previous;
	bool has_empty_statement;

	VECTOR(struct scope) scopes; /* the first stands for code in no body; body N is N + 1 */
	struct spans by_vaddr;
	bool is_by_gcc;
};

void statement_search_deinit(struct statement_search *search)
{
	free(search->found.items);
	arena_deinit(&search->paths);
}

static int choose_files(struct unit_search *unit)
{
	struct statement_search *search = unit->search;
	int result = NO_WANTED_FILE;
	for (size_t file = 0; file < unit->program.files.all.count; file++) {
		const char *path;
		int error = line_program_path(&unit->program, file, &unit->paths, &path);
		if (error < 0)
			return error;
		if (unit->paths.size > MAX_COPIED_NAMES) {
			log_line("the unit at %#" PRIx64 " has names that are too long",
				 unit->unit->offset);
			return NO_WANTED_FILE;
		}

		const char *kept = NULL;
		if (path != NULL && search->wants_file(search->arg, path)) {
			kept = arena_copy(&search->paths, path, strlen(path));
			if (kept == NULL)
				return fail_memory();
			search->saw_file = true;
			result = 0;
		}
		error = VECTOR_PUSH(&unit->wanted, kept);
		if (error < 0)
			return error;
	}
	return result;
}

/*
 * The rows of a discarded function point to no code. Those of a discarded copy of an inline
 * function may point to the copy that was kept, although that was compiled differently.
 */
static void end_sequence(struct unit_search *unit, uint64_t end_vaddr)
{
	bool is_kept =
		unit_map_owner(&unit->units->map, unit->sequence_vaddr) == unit->unit->number;
	while (unit->rows.count > unit->sequence_row &&
	       (!is_kept || unit->rows.items[unit->rows.count - 1].vaddr >= end_vaddr))
		unit->rows.count--;
	unit->sequence_row = unit->rows.count;
}

static int keep_if_wanted(struct unit_search *unit, const struct line_row *row,
			  enum evidence evidence, uint32_t scope)
{
	const char *path = row->file < unit->wanted.count ? unit->wanted.items[row->file] : NULL;
	if (path == NULL || row->line == 0)
		return 0;
	return VECTOR_PUSH(&unit->rows, (struct statement){ .vaddr = row->vaddr,
							    .path = path,
							    .order = unit->rows.count,
							    .line = row->line,
							    .column = row->column,
							    .body = scope,
							    .evidence = evidence });
}

/*
 * A row is dealt with when the next one comes, which tells whether it has any code. A statement
 * that has none counts as a marker until place_row() knows better.
 */
static int add_row(struct unit_search *unit, const struct line_row *row)
{
	const struct line_row *previous = &unit->previous;
	int result = 0;
	if (!unit->in_sequence) {
		unit->sequence_vaddr = row->vaddr;
	} else if (previous->is_statement) {
		bool is_empty = previous->vaddr == row->vaddr;
		unit->has_empty_statement |= is_empty;
		result = keep_if_wanted(unit, previous,
					is_empty ? EVIDENCE_MARKER : EVIDENCE_STATEMENT_ROW, 0);
	} else if (previous->vaddr != row->vaddr) {
		result = keep_if_wanted(unit, previous, EVIDENCE_OTHER_ROW, 0);
	}

	unit->previous = *row;
	unit->in_sequence = !row->ends_sequence;
	if (row->ends_sequence)
		end_sequence(unit, row->vaddr);
	return result;
}

/* Returns NO_WANTED_FILE if the unit need not be searched. */
static int read_files(struct unit_search *unit)
{
	int result = line_program_init(&unit->program, unit->unit);
	unit->search->saw_dwarf |= result == 0;
	if (result == 0)
		return choose_files(unit);
	return result == -ENOENT ? NO_WANTED_FILE : result;
}

static int read_rows(struct unit_search *unit)
{
	struct line_state state;
	struct line_row rows[LINE_BATCH];
	int error = line_program_load(&unit->program, unit->unit, &state);
	for (size_t count;
	     error == 0 && (count = line_program_run(&unit->program, &state, rows)) > 0;)
		for (size_t i = 0; error == 0 && i < count; i++)
			error = add_row(unit, &rows[i]);
	unit->rows.count = unit->sequence_row;
	return error;
}

static bool is_by_gcc(const struct die *die)
{
	const struct die root = die_root(die);
	const char *producer = die_string(&root, DW_AT_producer, 0);
	return producer != NULL && text_starts_with(producer, "GNU ") &&
	       !text_starts_with(producer, "GNU AS");
}

static int add_call(struct unit_search *unit, const struct body *body)
{
	const struct line_row call = {
		.vaddr = body->entry_vaddr,
		.file = (uint32_t)die_number(body->die, DW_AT_call_file, 0, UINT32_MAX),
		.line = (uint32_t)die_number(body->die, DW_AT_call_line, 0, 0),
	};
	return body->range_count > 0 ? keep_if_wanted(unit, &call, EVIDENCE_INLINED_CALL,
						      (uint32_t)body->caller + 1)
				     : 0;
}

static int add_body(void *arg, const struct body *body)
{
	struct unit_search *unit = arg;
	uint32_t index = (uint32_t)unit->scopes.count;
	if (index == 1)
		unit->is_by_gcc = is_by_gcc(body->die);

	bool is_inlined = body->caller != NO_CALLER;
	const struct scope scope = {
		.entry_vaddr = body->entry_vaddr,
		.function = is_inlined ? unit->scopes.items[body->caller + 1].function : index,
	};
	int error = VECTOR_PUSH(&unit->scopes, scope);
	for (size_t i = 0; error == 0 && i < body->range_count; i++)
		error = spans_add(&unit->by_vaddr, body->ranges[i].start, body->ranges[i].end,
				  index);
	return error == 0 && is_inlined ? add_call(unit, body) : error;
}

static int read_scopes(struct unit_search *unit, const struct dwarf_finder *finder)
{
	bool complete;
	int error = VECTOR_PUSH(&unit->scopes, (struct scope){ 0 });
	if (error == 0)
		error = unit_each_body(unit->unit, finder, add_body, unit, &complete);
	spans_seal(&unit->by_vaddr);
	return error;
}

static void note_line(struct statement_search *search, uint32_t line)
{
	if (line < search->line)
		search->line_before = MAX(search->line_before, line);
	if (line > search->line && (search->line_after == 0 || line < search->line_after))
		search->line_after = line;
}

/*
 * gcc may write markers for some functions of a unit only, as with -flto. Most markers are rows
 * without code. In a function that has no markers, well under a third of the statement rows are.
 */
static void count_vote(struct unit_search *unit, const struct statement *row)
{
	const struct span *span = spans_find(&unit->by_vaddr, row->vaddr);
	if (span == NULL || row->evidence > EVIDENCE_STATEMENT_ROW)
		return;
	struct scope *function = &unit->scopes.items[unit->scopes.items[span->value].function];
	function->marker_votes += row->evidence == EVIDENCE_MARKER ? 2 : -1;
}

/* Returns false for a row that lies just past the end of a function, as a marker may. */
static bool place_row(struct unit_search *unit, struct statement *row)
{
	const struct span *span = spans_find(&unit->by_vaddr, row->vaddr);
	if (span == NULL && unit->is_by_gcc && unit->has_empty_statement)
		return false;
	if (span != NULL && row->evidence != EVIDENCE_INLINED_CALL)
		row->body = span->value;

	struct scope *scope = &unit->scopes.items[row->body];
	struct scope *function = &unit->scopes.items[scope->function];
	bool has_markers = unit->is_by_gcc && function->marker_votes > 0;
	if (row->evidence <= EVIDENCE_STATEMENT_ROW)
		row->evidence = has_markers ? EVIDENCE_MARKER : EVIDENCE_STATEMENT_ROW;
	row->follows_other_line = row->evidence == EVIDENCE_STATEMENT_ROW && !unit->is_by_gcc;
	row->function_vaddr = function->entry_vaddr;
	note_line(unit->search, row->line);
	if (row->line == unit->search->line) {
		scope->in_scope |= 1U << row->evidence;
		function->in_function |= 1U << row->evidence;
	}
	return true;
}

/* Markers and stray instructions often lie outside the inlined instance that they belong to. */
static bool is_needed(const struct unit_search *unit, const struct statement *row)
{
	const struct scope *scope = &unit->scopes.items[row->body];
	unsigned in_function = unit->scopes.items[scope->function].in_function;
	if ((in_function & 1U << EVIDENCE_MARKER) != 0)
		return row->evidence == EVIDENCE_MARKER;
	if (row->line != unit->search->line)
		return false;
	unsigned known = row->evidence == EVIDENCE_OTHER_ROW ? in_function : scope->in_scope;
	return (known & ((1U << row->evidence) - 1)) == 0;
}

static int keep_rows(struct unit_search *unit)
{
	VECTOR_FOR(row, &unit->rows)
		count_vote(unit, row);

	size_t placed = 0;
	VECTOR_FOR(row, &unit->rows)
		if (place_row(unit, row))
			unit->rows.items[placed++] = *row;
	unit->rows.count = placed;

	VECTOR_FOR(row, &unit->rows) {
		if (!is_needed(unit, row))
			continue;
		if (row->evidence == EVIDENCE_MARKER)
			row->body = 0;
		int error = VECTOR_PUSH(&unit->search->found, *row);
		if (error < 0)
			return error;
	}
	return 0;
}

static void unit_search_deinit(struct unit_search *unit)
{
	line_program_deinit(&unit->program);
	arena_deinit(&unit->paths);
	free(unit->wanted.items);
	free(unit->rows.items);
	spans_deinit(&unit->by_vaddr);
	free(unit->scopes.items);
}

static int search_unit(struct statement_search *search, struct units *units, struct unit *searched,
		       const struct dwarf_finder *finder)
{
	CLEANUP(unit_search_deinit)
	struct unit_search unit = { .search = search, .units = units, .unit = searched };
	int result = read_files(&unit);
	if (result == 0)
		result = read_rows(&unit);
	if (result == 0)
		result = read_scopes(&unit, finder);
	return result == 0 ? keep_rows(&unit) : MIN(result, 0);
}

int statements_find(struct statement_search *search, struct units *units,
		    const struct dwarf_finder *finder)
{
	int error = units_list(units);
	for (size_t i = 0; error == 0 && i < units->map.with_code.count; i++)
		error = search_unit(search, units, units->map.with_code.items[i], finder);
	return error;
}
