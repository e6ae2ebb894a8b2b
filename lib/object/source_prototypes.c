/* SPDX-License-Identifier: BSD-2-Clause */
#include "object/source_prototypes.h"

#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "dwarf/declarations.h"
#include "dwarf/die_prototype.h"
#include "dwarf/die_type.h"
#include "object/debug_info.h"

#define MAX_NAME 255

struct entry {
	uint64_t vaddr;
	enum prototype_of of;
	size_t first; /* its index in `parameters` */
	struct signature signature;
};

/* A zeroed table has not been read. */
struct unit_table {
	VECTOR(struct entry) entries; /* sorted */
	VECTOR(struct parameter) parameters;
	bool complete;	  /* no .dwo file is missing */
	uint64_t read_by; /* the serial of the finder that was last tried for it */
};

/* The lazy part. It is guarded by the lock of the object's `struct units`. */
struct prototypes {
	unsigned generation;
	VECTOR(struct unit_table) tables; /* by the number of the unit */
	struct arena names;		  /* callers keep these, so they outlast the tables */
	struct declarations declarations;
	atomic_size_t memory;
};

struct builder {
	struct prototype_reader reader;
	struct unit_table *table;
	struct arena *names;
};

static size_t table_memory(const struct unit_table *table)
{
	return table->entries.capacity * sizeof(struct entry) +
	       table->parameters.capacity * sizeof(struct parameter);
}

static void table_deinit(struct unit_table *table)
{
	free(table->entries.items);
	free(table->parameters.items);
	*table = (struct unit_table){ 0 };
}

static int add_entry(struct builder *builder, uint64_t vaddr, enum prototype_of of,
		     const struct prototype *prototype)
{
	struct unit_table *table = builder->table;
	const struct entry entry = { vaddr, of, table->parameters.count, prototype->signature };
	int error = 0;
	for (size_t i = 0; error == 0 && i < entry.signature.count; i++) {
		struct parameter parameter = prototype->parameters[i];
		if (parameter.name != NULL) {
			parameter.name = arena_copy(builder->names, parameter.name,
						    strnlen(parameter.name, MAX_NAME));
			if (parameter.name == NULL)
				return fail_memory();
		}
		error = VECTOR_PUSH(&table->parameters, parameter);
	}
	return error < 0 ? error : VECTOR_PUSH(&table->entries, entry);
}

static int add_function(void *arg, const struct body *body)
{
	struct builder *builder = arg;
	if (body->caller != NO_CALLER)
		return 0;

	struct prototype prototype;
	int error = 0;
	if (die_prototype(&builder->reader, body, &prototype))
		error = add_entry(builder, body->entry_vaddr, PROTOTYPE_OF_FUNCTION, &prototype);

	struct die type;
	if (error == 0 && die_returned_function(body->die, &type) &&
	    die_declared_prototype(builder->reader.arch, &type, &prototype))
		error = add_entry(builder, body->entry_vaddr, PROTOTYPE_OF_RESULT, &prototype);
	return error;
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *left = a;
	const struct entry *right = b;
	return COMPARE(left->vaddr, right->vaddr) ?: COMPARE(left->of, right->of);
}

static int read_table(struct prototypes *prototypes, struct unit *unit,
		      const struct dwarf_finder *finder)
{
	struct unit_table table = { .read_by = finder->serial };
	struct builder builder = { { .arch = image_arch(unit->file->data.image) },
				   &table,
				   &prototypes->names };
	size_t names_before = prototypes->names.size;
	int error = unit_each_body(unit, finder, add_function, &builder, &table.complete);
	if (error < 0) {
		table_deinit(&table);
		return error;
	}

	VECTOR_SORT(&table.entries, compare_entries);
	struct unit_table *kept = &prototypes->tables.items[unit->number];
	prototypes->memory +=
		table_memory(&table) - table_memory(kept) + prototypes->names.size - names_before;
	table_deinit(kept);
	*kept = table;
	return 0;
}

static void drop_tables(struct prototypes *prototypes)
{
	VECTOR_FOR(table, &prototypes->tables)
		table_deinit(table);
	prototypes->tables.count = 0;
	prototypes->memory =
		prototypes->names.size + declarations_memory(&prototypes->declarations);
}

static int renew_tables(struct prototypes *prototypes, const struct units *units)
{
	if (prototypes->generation != units->generation)
		drop_tables(prototypes);
	prototypes->generation = units->generation;

	int error = 0;
	while (error == 0 && prototypes->tables.count < units->main.units.count)
		error = VECTOR_PUSH(&prototypes->tables, (struct unit_table){ 0 });
	return error;
}

static int create(struct object_file *object, void **data)
{
	(void)object;
	*data = calloc(1, sizeof(struct prototypes));
	return *data != NULL ? 0 : fail_memory();
}

static void destroy(void *data)
{
	struct prototypes *prototypes = data;
	drop_tables(prototypes);
	free(prototypes->tables.items);
	declarations_deinit(&prototypes->declarations);
	arena_deinit(&prototypes->names);
	free(prototypes);
}

static size_t memory(const void *data)
{
	return ((const struct prototypes *)data)->memory;
}

static const struct lazy_part prototypes_part = { create, destroy, memory };

static int look_up(const struct unit_table *table, uint64_t vaddr, enum prototype_of of,
		   struct prototype *prototype)
{
	const struct entry key = { .vaddr = vaddr, .of = of };
	const struct entry *entry = VECTOR_SEARCH(&table->entries, &key, compare_entries);
	if (entry == NULL)
		return -ENOENT;
	prototype->signature = entry->signature;
	for (size_t i = 0; i < entry->signature.count; i++)
		prototype->parameters[i] = table->parameters.items[entry->first + i];
	return 0;
}

static int get_parts(struct object_file *object, const struct dwarf_finder *finder,
		     struct units **units, struct prototypes **prototypes)
{
	int error = object_units(object, finder, units);
	if (error != 0)
		return error;
	const struct arch *arch = image_arch((*units)->main.data.image);
	if (arch == NULL || arch->calls == NULL)
		return -ENOENT;

	void *data = NULL;
	error = object_lazy_part(object, &prototypes_part, &data);
	*prototypes = data;
	return error;
}

int source_prototype_at(struct object_file *object, const struct dwarf_finder *finder,
			uint64_t vaddr, enum prototype_of of, struct prototype *prototype)
{
	struct units *units;
	struct prototypes *prototypes;
	int error = get_parts(object, finder, &units, &prototypes);
	if (error != 0)
		return error;

	LOCK_UNITS_OR_FAIL(units);
	uint32_t number;
	error = units_find(units, vaddr, &number);
	if (error == 0)
		error = renew_tables(prototypes, units);
	if (error < 0 || number == NO_UNIT)
		return error < 0 ? error : -ENOENT;

	const struct unit_table *table = &prototypes->tables.items[number];
	if (!table->complete && table->read_by != finder->serial)
		error = read_table(prototypes, units->main.units.items[number], finder);
	return error < 0 ? error : look_up(table, vaddr, of, prototype);
}

int source_prototype_declared(struct object_file *object, const struct dwarf_finder *finder,
			      const char *name, struct prototype *prototype)
{
	struct units *units;
	struct prototypes *prototypes;
	int error = get_parts(object, finder, &units, &prototypes);
	if (error != 0)
		return error;

	LOCK_UNITS_OR_FAIL(units);
	struct declarations *declarations = &prototypes->declarations;
	size_t memory_before = declarations_memory(declarations);
	error = declarations_find(declarations, units, name, prototype);
	prototypes->memory += declarations_memory(declarations) - memory_before;
	return error;
}
