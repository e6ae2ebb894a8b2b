/* SPDX-License-Identifier: BSD-2-Clause */
/* The demangled names that an object keeps, so that each is decoded once. */
#include <string.h>

#include "base/error.h"
#include "object/internal.h"
#include "symbols/demangle.h"

/*
 * Returns the index in which the symbol has its slot, or NULL. An index that has replaced another
 * may be asked about a symbol from that one.
 */
static struct addr_index *index_of(struct object_file *object, const struct symbol *symbol)
{
	if (symbol->slot == NO_SLOT)
		return NULL;

	struct addr_index *index = object->by_addr;
	if (LIKELY(index->replaced == NULL))
		return index;
	if (symbol->slot >= index->sorted.count)
		return NULL;

	const struct sym_entry *entry = &index->sorted.entries[symbol->slot];
	return entry_table(entry) == symbol->table && entry_row(entry) == symbol->row ? index
										      : NULL;
}

static int make_slots(struct addr_index *index)
{
	if (index->demangled != NULL)
		return 0;

	int error = pages_init(&index->demangled_pages, index->sorted.count * sizeof(const char *),
			       PAGES_SPARSE);
	if (error == 0)
		index->demangled = index->demangled_pages.bytes;
	return error;
}

static int keep(struct object_file *object, const struct symbol *symbol, const char *text,
		const char **name)
{
	LOCK_OR_FAIL(&object->lock);
	struct addr_index *index = index_of(object, symbol);
	int error = index != NULL ? make_slots(index) : 0;
	if (error < 0)
		return error;

	*name = arena_copy(&object->strings, text, strlen(text));
	if (*name == NULL)
		return fail_memory();
	if (index != NULL)
		index->demangled[symbol->slot] = *name;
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
	const struct addr_index *index = index_of(object, symbol);
	*name = index != NULL ? object_cached_name(index, symbol->slot) : NULL;
	if (*name != NULL)
		return 0;
	*name = symbol->name;
	return demangle_applies(symbol->name) ? decode(object, symbol, name) : 0;
}
