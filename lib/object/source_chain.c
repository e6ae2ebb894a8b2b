/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/source_chain.h"

#include <string.h>

#include "base/error.h"
#include "base/log.h"
#include "dwarf/die_origin.h"
#include "dwarf/line_table.h"
#include "dwarf/unit_code.h"
#include "object/debug_info.h"
#include "symbols/demangle.h"

#define NO_FILE UINT32_MAX

/*
 * What is kept of a `struct body`. Its name may lie anywhere in a large section, so its DIE is read
 * only when a chain leads through it.
 */
struct scope {
	size_t position; /* of the DIE in the unit, until it has been read; then 0 */
	size_t caller;
	const char *name;
	const char *mangled; /* until it has been demangled into `name` */
	struct line_position call;
};

struct scopes {
	VECTOR(struct scope) all;
	struct spans by_vaddr;
};

/* What a warm lookup needs comes first, in two cache lines. */
struct unit_tables {
	bool complete; /* no .dwo file is missing */
	struct scopes scopes;
	struct line_table lines;
	struct unit *unit; /* it is kept */
	uint64_t read_by;  /* the serial of the finder that was last tried for the .dwo file */
};

/* The lazy part. It is guarded by the lock of the object's `struct units`. */
struct chains {
	unsigned generation;
	VECTOR(struct unit_tables *) tables; /* by the number of the unit; NULL until asked about */
	struct arena strings;		     /* callers keep these, so they outlast the tables */
	atomic_size_t memory;
};

struct builder {
	struct scopes scopes;
	struct arena *strings;
};

static void scopes_deinit(struct scopes *scopes)
{
	free(scopes->all.items);
	spans_deinit(&scopes->by_vaddr);
}

static int keep_string(struct arena *strings, const char **text)
{
	if (*text == NULL)
		return 0;
	const char *kept = arena_copy(strings, *text, strlen(*text));
	if (kept == NULL)
		return fail_memory();
	*text = kept;
	return 0;
}

static int read_scope(struct scope *scope, const struct die *die)
{
	struct die_names names = die_names(die);
	int error = debug_data_check(&die->unit->file->data, 0);
	if (error < 0)
		return error;

	*scope = (struct scope){
		.caller = scope->caller,
		/* A linkage name that is not mangled is a label, such as glibc's __GI_memcpy. */
		.name = names.name != NULL ? names.name : names.linkage,
		.mangled = names.linkage != NULL && demangle_applies(names.linkage) ? names.linkage
										    : NULL,
		.call = { (uint32_t)die_number(die, DW_AT_call_file, 0, NO_FILE),
			  (uint32_t)die_number(die, DW_AT_call_line, 0, 0),
			  (uint32_t)die_number(die, DW_AT_call_column, 0, 0) },
	};
	return 0;
}

static int read_scope_once(struct scope *scope, struct unit *unit)
{
	struct die die;
	return scope->position != 0 && die_at(unit, scope->position, &die) ? read_scope(scope, &die)
									   : 0;
}

/* A .dwo file is closed after the walk, so this cannot wait. */
static int read_split_scope(struct scope *scope, const struct die *die, struct arena *strings)
{
	if (strings->size > MAX_COPIED_NAMES)
		return fail(ENOEXEC, "its names are too long");
	int error = read_scope(scope, die);
	if (error == 0)
		error = keep_string(strings, &scope->name);
	return error < 0 ? error : keep_string(strings, &scope->mangled);
}

static int add_scope(void *arg, const struct body *body)
{
	struct builder *builder = arg;
	struct scope scope = { .position = body->die->position, .caller = body->caller };
	int error = body->die->unit->skeleton != NULL
			    ? read_split_scope(&scope, body->die, builder->strings)
			    : 0;

	struct scopes *scopes = &builder->scopes;
	uint32_t index = (uint32_t)scopes->all.count;
	if (error == 0)
		error = VECTOR_PUSH(&scopes->all, scope);
	for (size_t i = 0; error == 0 && i < body->range_count; i++)
		error = spans_add(&scopes->by_vaddr, body->ranges[i].start, body->ranges[i].end,
				  index);
	return error;
}

static int read_scopes(struct chains *chains, struct unit_tables *tables,
		       const struct dwarf_finder *finder)
{
	struct builder builder = { .strings = &chains->strings };
	bool complete;
	int error = unit_each_body(tables->unit, finder, add_scope, &builder, &complete);
	if (error < 0) {
		scopes_deinit(&builder.scopes);
		return error;
	}

	spans_seal(&builder.scopes.by_vaddr);
	scopes_deinit(&tables->scopes);
	tables->scopes = builder.scopes;
	tables->complete = complete;
	tables->read_by = finder->serial;
	if (complete)
		chains->memory += tables->scopes.all.capacity * sizeof(struct scope) +
				  spans_memory(&tables->scopes.by_vaddr);
	return 0;
}

static int read_lines(struct chains *chains, struct unit *unit)
{
	AUTO_FREE struct unit_tables *tables = calloc(1, sizeof(*tables));
	if (tables == NULL)
		return fail_memory();
	unit->is_kept = true;
	tables->unit = unit;
	int error = line_table_init(&tables->lines, unit);
	if (error < 0)
		return error;
	chains->memory += line_table_memory(&tables->lines);
	chains->tables.items[unit->number] = TAKE(tables);
	return 0;
}

static void drop_tables(struct chains *chains)
{
	VECTOR_FOR(tables, &chains->tables) {
		if (*tables == NULL)
			continue;
		line_table_deinit(&(*tables)->lines);
		scopes_deinit(&(*tables)->scopes);
		free(*tables);
	}
	chains->tables.count = 0;
	chains->memory = 0;
}

static int get_tables(struct chains *chains, const struct units *units, uint32_t number,
		      const struct dwarf_finder *finder, struct unit_tables **tables)
{
	int error = 0;
	while (error == 0 && chains->tables.count <= number)
		error = VECTOR_PUSH(&chains->tables, NULL);
	if (error == 0 && chains->tables.items[number] == NULL)
		error = read_lines(chains, units->main.units.items[number]);
	if (error < 0)
		return error;

	*tables = chains->tables.items[number];
	if ((*tables)->complete || (*tables)->read_by == finder->serial)
		return 0;
	return read_scopes(chains, *tables, finder);
}

static int demangle_scope(struct scope *scope, struct arena *strings)
{
	if (scope->mangled == NULL)
		return 0;

	AUTO_FREE char *demangled = NULL;
	int error = demangle(scope->mangled, DEMANGLE_FULL, &demangled);
	const char *name = demangled;
	if (error == 0)
		error = keep_string(strings, &name);
	if (error < 0)
		return error;
	scope->name = name != NULL ? name : scope->name;
	scope->mangled = NULL;
	return 0;
}

static int describe(struct unit_tables *tables, struct arena *strings, struct scope *scope,
		    const struct line_position *position, struct proc_source *source)
{
	int error = scope != NULL ? demangle_scope(scope, strings) : 0;
	if (error < 0)
		return error;
	*source = (struct proc_source){ .function = scope != NULL ? scope->name : NULL,
					.line = position->line,
					.column = position->column };
	return line_program_path(&tables->lines.program, position->file, strings, &source->file);
}

static ssize_t fill_chain(struct chains *chains, struct unit_tables *tables, uint64_t vaddr,
			  struct proc_source *chain, size_t max)
{
	/* The scope is fetched from memory while the line is found. */
	const struct span *innermost = spans_find(&tables->scopes.by_vaddr, vaddr);
	struct scope *scope =
		innermost != NULL ? &tables->scopes.all.items[innermost->value] : NULL;
	__builtin_prefetch(scope);

	const struct line_position *row;
	int added = line_table_find(&tables->lines, vaddr, &row);
	if (added < 0)
		return added;
	if (added > 0)
		chains->memory += (size_t)added;
	if (row == NULL && scope == NULL)
		return 0;

	struct line_position position =
		row != NULL ? *row : (struct line_position){ .file = NO_FILE };
	for (size_t count = 0;; count++) {
		int error = scope != NULL ? read_scope_once(scope, tables->unit) : 0;
		if (error == 0 && count < max)
			error = describe(tables, &chains->strings, scope, &position, &chain[count]);
		if (error < 0)
			return error;
		if (scope == NULL || scope->caller == NO_CALLER)
			return (ssize_t)count + 1;
		position = scope->call;
		scope = &tables->scopes.all.items[scope->caller];
	}
}

static int chains_create(struct object_file *object, void **data)
{
	(void)object;
	*data = calloc(1, sizeof(struct chains));
	return *data != NULL ? 0 : fail_memory();
}

static void chains_destroy(void *data)
{
	struct chains *chains = data;
	drop_tables(chains);
	free(chains->tables.items);
	arena_deinit(&chains->strings);
	free(chains);
}

static size_t chains_memory(const void *data)
{
	return ((const struct chains *)data)->memory;
}

static const struct lazy_part chains_part = { chains_create, chains_destroy, chains_memory };

static ssize_t find_chain(struct chains *chains, struct units *units,
			  const struct dwarf_finder *finder, uint64_t vaddr,
			  struct proc_source *chain, size_t max)
{
	LOCK_UNITS_OR_FAIL(units);
	if (chains->generation != units->generation)
		drop_tables(chains);
	chains->generation = units->generation;

	uint32_t number;
	int error = units_find(units, vaddr, &number);
	if (error < 0 || number == NO_UNIT)
		return error;

	struct unit_tables *tables;
	error = get_tables(chains, units, number, finder, &tables);
	return error < 0 ? error : fill_chain(chains, tables, vaddr, chain, max);
}

ssize_t source_chain_at(struct object_file *object, const struct dwarf_finder *finder,
			uint64_t vaddr, struct proc_source *chain, size_t max)
{
	struct units *units;
	void *data;
	int error = object_units(object, finder, &units);
	if (error == 0)
		error = object_lazy_part(object, &chains_part, &data);
	if (error == -ENOENT)
		return 0;

	ssize_t count = error == 0 ? find_chain(data, units, finder, vaddr, chain, max) : error;
	if (count >= 0 || error_is_shortage((int)count))
		return count;
	log_line("no source line is given: %s", error_message());
	return 0;
}
