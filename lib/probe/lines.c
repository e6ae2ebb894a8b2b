/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/lines.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "code/statement_copies.h"
#include "probe/nearest.h"
#include "probe/source_path.h"
#include "space/source_lines.h"

struct line_search {
	struct candidates *candidates;
	const struct probe *probe;
	struct source_path wanted;
	struct statement_search statements;
	struct nearest nearest;
};

static bool is_wanted_file(void *arg, const char *path)
{
	const struct line_search *search = arg;
	return source_path_matches(&search->wanted, path);
}

static int add_place(struct line_search *search, struct module *module, const struct statement *row)
{
	struct candidate candidate = { .module = module,
				       .kind = PROC_SITE_LINE,
				       .line = row->line };
	candidate.file = arena_copy(&search->candidates->names, row->path, strlen(row->path));
	int error = candidate.file != NULL
			    ? object_symbol_at(module->object, row->vaddr, &candidate.symbol)
			    : fail_memory();
	if (error < 0 && error != -ENOENT)
		return error;
	if (error < 0)
		candidate.symbol = (struct symbol){ .name = "", .slot = NO_SLOT };
	candidate.offset = error == 0 ? row->vaddr - candidate.symbol.elf.st_value : PROC_UNKNOWN;
	candidate.symbol.elf.st_value = row->vaddr;
	return candidates_add(search->candidates, candidate);
}

static int find_in(void *arg, struct module *module)
{
	struct line_search *search = arg;
	struct space *space = search->candidates->view->space;
	search->statements.found.count = 0;
	int error = space_source_statements(space, module, &search->statements);
	if (error == 0)
		error = statement_copies_choose(&search->statements, space_target(space), module);
	VECTOR_FOR(row, &search->statements.found)
		if (error == 0)
			error = add_place(search, module, row);
	return error;
}

static bool offer_file(void *arg, const char *path)
{
	struct line_search *search = arg;
	const char *name = text_base_name(path);
	nearest_offer(&search->nearest, name,
		      strcmp(name, search->nearest.wanted) == 0 ? path : name);
	return false;
}

static int explain_no_file(struct line_search *search, const struct selection *selection,
			   const char *place)
{
	const char *file = search->probe->name.text;
	search->nearest.wanted = text_base_name(file);
	search->statements.wants_file = offer_file;
	int error = selection->only == NULL && search->probe->name.glob == NULL
			    ? selection_each(selection, search->candidates->view, find_in, search)
			    : 0;
	char hint[NEAREST_HINT_SIZE];
	return error < 0 ? error
			 : fail(ENOENT, "no source file matches '%.200s' in the DWARF of %.200s%s",
				file, place, nearest_hint(&search->nearest, hint));
}

/* A debugger would move on to the next line with code, which may be in another function. */
static int explain_no_code(const struct line_search *search, const char *place)
{
	uint32_t before = search->statements.line_before;
	uint32_t after = search->statements.line_after;
	char hint[80] = "";
	if (before != 0 && after != 0)
		snprintf(hint, sizeof(hint), "; the nearest that do are %" PRIu32 " and %" PRIu32,
			 before, after);
	else if (before != 0 || after != 0)
		snprintf(hint, sizeof(hint), "; the nearest that does is %" PRIu32, before + after);
	return fail(ENOENT, "line %" PRIu32 " of '%.200s' has no code in %.200s%s",
		    search->probe->line, search->probe->name.text, place, hint);
}

static int explain(struct line_search *search, const struct selection *selection)
{
	const char *place = selection_label(selection);
	if (!search->statements.saw_dwarf)
		return fail(ENOENT,
			    "cannot find '%.200s:%" PRIu32
			    "': no source lines are known for %.200s; "
			    "compile with -g, or install the debug file",
			    search->probe->name.text, search->probe->line, place);
	return search->statements.saw_file ? explain_no_code(search, place)
					   : explain_no_file(search, selection, place);
}

int find_lines(struct candidates *candidates, const struct probe *probe,
	       const struct selection *selection)
{
	struct line_search search = {
		.candidates = candidates,
		.probe = probe,
		.statements = { .wants_file = is_wanted_file, .arg = &search, .line = probe->line },
	};
	int error = source_path_init(&search.wanted, &probe->name);
	if (error == 0)
		error = selection_each(selection, candidates->view, find_in, &search);
	if (error == 0 && candidates->all.count == 0)
		error = explain(&search, selection);
	statement_search_deinit(&search.statements);
	return error;
}
