/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/binding.h"

#include <string.h>

#include "base/error.h"

enum {
	VERSION_INDEX_MASK = 0x7fff,
	OLDEST_VERSION_INDEX = 2
};

void binding_deinit(struct binding *binding)
{
	free(binding->scope.modules.items);
}

static uint64_t decode(const struct image *image, const void *bytes, size_t size)
{
	struct cursor cursor = image_cursor(image, bytes, size);
	return cursor_uint(&cursor, size);
}

/* An unbound slot holds the value that is in the file. A lazy one holds that plus the bias. */
int binding_read_slot(const struct binding *binding, const struct relocation *relocation,
		      struct slot_target *target)
{
	if (relocation->kind == RELOCATION_OTHER)
		return -ENOENT;

	const struct image *image = object_image(binding->from->object);
	uint64_t bias = binding->from->info.bias;
	size_t size = image_word_size(image);
	unsigned char now[8];
	uint64_t unbound = 0;
	ssize_t got = target_read(space_target(binding->view->space), relocation->vaddr + bias, now,
				  size);
	int error = got < 0 ? (int)got : relocation_stored_word(image, relocation, &unbound);
	if (error < 0 || got != (ssize_t)size)
		return error_is_shortage(error) ? error : -ENOENT;

	/* A pointer with an addend is not to its symbol. REL tables keep the addend in the word. */
	bool is_pointer = relocation->kind == RELOCATION_POINTER;
	if (is_pointer && (relocation->addend != 0 || unbound != 0))
		return -ENOENT;

	uint64_t addr = decode(image, now, size);
	if (addr == unbound || (unbound != 0 && addr == unbound + bias))
		return -ENOENT;
	struct module *module = layout_module_at(binding->view->layout, addr);
	if (module == NULL || module->object == NULL)
		return -ENOENT;
	*target = (struct slot_target){ module, addr - module->info.bias,
					is_pointer && !image_is_relro(image, relocation->vaddr) };
	return 0;
}

enum version_match {
	VERSION_MATCH_NONE,
	VERSION_MATCH_FALLBACK,
	VERSION_MATCH_EXACT
};

/* The search of one module for one reference. */
struct lookup {
	const char *version; /* that the reference needs, or NULL */
	bool musl;
	struct definition best;
	enum version_match match;
};

static bool has_oldest_version(const struct object_file *object, const struct symbol *symbol)
{
	const struct image *image = object_image(object);
	uint64_t table_vaddr = image_dynamic(image, DT_VERSYM);
	uint16_t index;
	return table_vaddr != 0 &&
	       image_read_vaddr(image, table_vaddr + symbol->row * sizeof(index), &index,
				sizeof(index)) == 0 &&
	       (decode(image, &index, sizeof(index)) & VERSION_INDEX_MASK) == OLDEST_VERSION_INDEX;
}

/*
 * In glibc, an unversioned definition satisfies a reference to any version, which is how LD_PRELOAD
 * works, and an unversioned reference prefers the oldest version. musl binds to default versions
 * only.
 */
static enum version_match match_version(const struct lookup *lookup, const struct symbol *symbol,
					const char *version)
{
	struct object_file *object = lookup->best.module->object;
	if (!symbol->dynamic || GELF_ST_BIND(symbol->elf.st_info) == STB_LOCAL)
		return VERSION_MATCH_NONE;
	if (lookup->musl)
		return symbol->obsolete ? VERSION_MATCH_NONE : VERSION_MATCH_EXACT;

	if (version == NULL)
		return VERSION_MATCH_FALLBACK;
	if (lookup->version != NULL)
		return strcmp(version, lookup->version) == 0 ? VERSION_MATCH_EXACT
							     : VERSION_MATCH_NONE;
	if (has_oldest_version(object, symbol))
		return VERSION_MATCH_EXACT;
	return symbol->obsolete ? VERSION_MATCH_NONE : VERSION_MATCH_FALLBACK;
}

static int keep_best(void *arg, const struct symbol *symbol)
{
	struct lookup *lookup = arg;
	const char *version;
	int error = object_symbol_version(lookup->best.module->object, symbol, &version);
	if (error < 0)
		return error;

	enum version_match match = match_version(lookup, symbol, version);
	if (match > lookup->match) {
		lookup->match = match;
		lookup->best.symbol = *symbol;
	}
	return 0;
}

static int look_in(struct lookup lookup, struct module *module, const char *name,
		   struct definition *definition)
{
	lookup.best.module = module;
	int error = object_each_named(module->object, name, keep_best, &lookup);
	if (error_ends_search(error))
		return error;
	if (lookup.match == VERSION_MATCH_NONE)
		return -ENOENT;
	*definition = lookup.best;
	return 0;
}

struct row_search {
	uint32_t row;
	struct symbol symbol;
};

static int stop_at_row(void *arg, const struct symbol *symbol)
{
	struct row_search *search = arg;
	search->symbol = *symbol;
	return symbol->dynamic && symbol->row == search->row;
}

static bool uses_musl(const struct scope *scope)
{
	VECTOR_FOR(module, &scope->modules) {
		const char *loaded_as = (*module)->loaded_as;
		if (strstr(loaded_as != NULL ? loaded_as : (*module)->info.path, "/ld-musl-") !=
		    NULL)
			return true;
	}
	return false;
}

static int search_scope(struct binding *binding, const struct relocation *relocation,
			const char *name, const char *version, struct definition *definition)
{
	int error = 0;
	if (binding->scope.modules.count == 0)
		error = scope_init(&binding->scope, binding->view->layout, binding->from);
	if (error < 0)
		return error;

	/*
	 * Prefer the module that the slot points to: only it shows RTLD_GLOBAL and RTLD_DEEPBIND.
	 */
	struct lookup lookup = { .version = version, .musl = uses_musl(&binding->scope) };
	struct slot_target bound;
	error = binding_read_slot(binding, relocation, &bound);
	if (error == 0)
		error = !bound.is_variable && scope_has(&binding->scope, bound.module)
				? look_in(lookup, bound.module, name, definition)
				: -ENOENT;
	for (size_t i = 0; error == -ENOENT && i < binding->scope.modules.count; i++)
		error = look_in(lookup, binding->scope.modules.items[i], name, definition);
	return error;
}

int binding_find_definition(struct binding *binding, const struct relocation *relocation,
			    const char *name, struct definition *definition)
{
	struct object_file *object = binding->from->object;
	struct row_search own = { .row = relocation->row };
	int result = object_each_named(object, name, stop_at_row, &own);
	if (error_ends_search(result))
		return result;

	if (result > 0 && GELF_ST_VISIBILITY(own.symbol.elf.st_other) != STV_DEFAULT) {
		*definition = (struct definition){ binding->from, own.symbol };
		return 0;
	}

	/*
	 * A module may need several versions of one name, so find the version by the symbol's row.
	 */
	const struct symbol reference = { .row = relocation->row, .dynamic = true };
	const char *version;
	result = object_symbol_version(object, &reference, &version);
	if (error_ends_search(result))
		return result;
	return search_scope(binding, relocation, name, version, definition);
}
