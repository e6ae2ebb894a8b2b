/* SPDX-License-Identifier: BSD-2-Clause */
/* The demangled names that an object keeps, so that each is decoded once. */
#include <string.h>

#include "base/error.h"
#include "object/internal.h"
#include "symbols/demangle.h"

static int make_cache(struct object_file *object)
{
	if (object->demangled_pages.bytes != NULL)
		return 0;

	size_t rows = tables_row_count(object->tables, object->table_count);
	int error = pages_init(&object->demangled_pages, rows * sizeof(const char *), PAGES_SPARSE);
	_Atomic(const char *) *names = object->demangled_pages.bytes;
	for (size_t i = 0; error == 0 && i < object->table_count; i++) {
		object->demangled[i] = names;
		names += object->tables[i].row_count;
	}
	return error;
}

static int keep(struct object_file *object, const struct symbol *symbol, const char *text,
		const char **name)
{
	LOCK_OR_FAIL(&object->lock);
	int error = symbol->slot != NO_SLOT ? make_cache(object) : 0;
	if (error < 0)
		return error;

	*name = arena_copy(&object->strings, text, strlen(text));
	if (*name == NULL)
		return fail_memory();
	if (symbol->slot != NO_SLOT)
		object->demangled[symbol->table][symbol->row] = *name;
	return 0;
}

static __attribute__((noinline)) int decode(struct object_file *object, const struct symbol *symbol,
					    const char **name)
{
	AUTO_FREE char *decoded = NULL;
	int error = demangle(symbol->name, DEMANGLE_FULL, &decoded);
	return error < 0 ? error
			 : keep(object, symbol, decoded != NULL ? decoded : symbol->name, name);
}

int object_demangle(struct object_file *object, const struct symbol *symbol, const char **name)
{
	/* Check the cache first, so that a hit does not have to load the raw name from memory. */
	*name = symbol->slot != NO_SLOT ? object_cached_name(object, symbol->table, symbol->row)
					: NULL;
	if (*name != NULL)
		return 0;
	*name = symbol->name;
	return demangle_applies(symbol->name) ? decode(object, symbol, name) : 0;
}
