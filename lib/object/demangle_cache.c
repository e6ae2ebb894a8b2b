/* SPDX-License-Identifier: BSD-2-Clause */
/* The demangled names that an object keeps, so that each is decoded once. */
#include <string.h>

#include "base/error.h"
#include "object/internal.h"
#include "symbols/demangle.h"

static int make_slots(struct object_file *object)
{
	if (object->demangled != NULL)
		return 0;

	const struct addr_index *index = object->by_addr;
	int error = pages_init(&object->demangled_pages, index->sorted.count * sizeof(const char *),
			       PAGES_SPARSE);
	if (error == 0)
		object->demangled = object->demangled_pages.bytes;
	return error;
}

static int keep(struct object_file *object, const struct symbol *symbol, const char *text,
		const char **name)
{
	LOCK_OR_FAIL(&object->lock);
	int error = symbol->slot != NO_SLOT ? make_slots(object) : 0;
	if (error < 0)
		return error;

	*name = arena_copy(&object->strings, text, strlen(text));
	if (*name == NULL)
		return fail_memory();
	if (symbol->slot != NO_SLOT)
		object->demangled[symbol->slot] = *name;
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
	*name = symbol->slot != NO_SLOT ? object_cached_name(object, symbol->slot) : NULL;
	if (*name != NULL)
		return 0;
	*name = symbol->name;
	return demangle_applies(symbol->name) ? decode(object, symbol, name) : 0;
}
