/* SPDX-License-Identifier: BSD-2-Clause */
/* The first question walks all units into a catalogue, so that later ones only filter names. */
#include "object/source_functions.h"

#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "dwarf/die_scopes.h"
#include "dwarf/unit_code.h"
#include "object/debug_info.h"
#include "symbols/demangle.h"

#define RECENT_NAMES 1024

struct names {
	const char *name;
	const char *qualified;
	const char *linkage;
};

struct entry {
	uint64_t vaddr;
	uint32_t names;
	bool inlined;
};

struct listing {
	VECTOR(struct names) names;
	VECTOR(struct entry) entries;
	struct arena strings;
};

/* It is under the lock of the units. */
struct catalogue {
	struct listing listing;
	unsigned edition; /* of the units; 0 until it is made */
	bool whole;	  /* no .dwo file was missing */
	uint64_t made_by; /* a finder's serial */
	atomic_size_t memory;
};

/* Where the DWARF has some names, and which of ours are their copy. */
struct recent {
	struct die_names found;
	uint32_t names;
};

struct builder {
	struct listing listing;
	struct die_scopes scopes;
	VECTOR(const void *) declarations;  /* of the bodies of the current unit */
	struct recent recent[RECENT_NAMES]; /* most bodies are instances of a few functions */
};

static void listing_deinit(struct listing *listing)
{
	free(listing->names.items);
	free(listing->entries.items);
	arena_deinit(&listing->strings);
	*listing = (struct listing){ 0 };
}

static const char *copy(struct listing *listing, const char *text)
{
	return text != NULL ? arena_copy(&listing->strings, text, strlen(text)) : NULL;
}

static int add_names(struct listing *listing, const struct names *names)
{
	struct names kept = { .name = copy(listing, names->name),
			      .linkage = copy(listing, names->linkage) };
	bool same = strcmp(names->qualified, names->name) == 0;
	kept.qualified = same ? kept.name : copy(listing, names->qualified);
	if (kept.name == NULL || kept.qualified == NULL ||
	    (kept.linkage == NULL && names->linkage != NULL))
		return fail_memory();
	return VECTOR_PUSH(&listing->names, kept);
}

static bool language_has_scopes(Dwarf_Die *die)
{
	Dwarf_Die root;
	int language = dwarf_diecu(die, &root, NULL, NULL) != NULL ? dwarf_srclang(&root) : -1;
	return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
	       language != DW_LANG_C11 && language != DW_LANG_Go;
}

/* Gives a heap string, or NULL if `name` says it all. gcc gives a static no linkage name. */
static int qualify(struct builder *builder, Dwarf_Die *body, struct die_names *found,
		   const char *name, char **qualified)
{
	if (found->linkage != NULL && demangle_applies(found->linkage))
		return demangle(found->linkage, DEMANGLE_NAME_ONLY, qualified);
	if (!language_has_scopes(body))
		return 0;
	return die_scopes_qualify(&builder->scopes, &found->declaration, name, qualified);
}

static int learn_names(struct builder *builder, Dwarf_Die *body, struct die_names *found)
{
	struct names names = { .name = found->name != NULL ? found->name : found->linkage,
			       .linkage = found->linkage };
	AUTO_FREE char *qualified = NULL;
	int error = qualify(builder, body, found, names.name, &qualified);
	if (error < 0)
		return error;
	names.qualified = qualified != NULL ? qualified : names.name;
	return add_names(&builder->listing, &names);
}

static bool is_absent_or_equal(Dwarf_Die *instance, unsigned of_call, unsigned of_function)
{
	Dwarf_Attribute attribute;
	Dwarf_Word declared = 0;
	dwarf_formudata(dwarf_attr_integrate(instance, of_function, &attribute), &declared);
	return die_number(instance, of_call, 0, declared) == declared;
}

/*
 * gcc splits a function's tail off, and often inlines it back. That looks like a call of the
 * function by itself, but from the place of its own name. Nothing is entered there.
 */
static bool is_own_tail(const struct builder *builder, const struct body *body,
			const struct die_names *found)
{
	if (body->caller == NO_CALLER ||
	    builder->declarations.items[body->caller] != found->declaration.addr)
		return false;

	return is_absent_or_equal(body->die, DW_AT_call_line, DW_AT_decl_line) &&
	       is_absent_or_equal(body->die, DW_AT_call_column, DW_AT_decl_column);
}

/*
 * A header's artificial function, such as the memcpy() of _FORTIFY_SOURCE, only stands for a call
 * of the real one. What a compiler makes up itself, such as a constructor, has a scope.
 */
static bool is_wrapper(const struct body *body, const struct names *names)
{
	return body->caller != NO_CALLER && names->qualified == names->name &&
	       dwarf_hasattr_integrate(body->die, DW_AT_artificial);
}

static int add_body(void *arg, const struct body *body)
{
	struct builder *builder = arg;
	if (builder->listing.strings.size > MAX_COPIED_NAMES)
		return fail(ENOEXEC, "its names are too long");

	struct die_names found = die_names(body->die);
	int error = VECTOR_PUSH(&builder->declarations, found.declaration.addr);
	if (error < 0 || (found.name == NULL && found.linkage == NULL) ||
	    is_own_tail(builder, body, &found))
		return error;

	struct recent *recent = &builder->recent[(uintptr_t)found.declaration.addr % RECENT_NAMES];
	if (recent->found.declaration.addr != found.declaration.addr ||
	    recent->found.name != found.name || recent->found.linkage != found.linkage) {
		error = learn_names(builder, body->die, &found);
		if (error < 0)
			return error;
		*recent = (struct recent){ found, (uint32_t)(builder->listing.names.count - 1) };
	}
	if (is_wrapper(body, &builder->listing.names.items[recent->names]))
		return 0;
	return VECTOR_PUSH(
		&builder->listing.entries,
		(struct entry){ body->entry_vaddr, recent->names, body->caller != NO_CALLER });
}

/* The next .dwo file may come to lie at the addresses of the last. */
static void forget_dies(struct builder *builder)
{
	die_scopes_deinit(&builder->scopes);
	memset(builder->recent, 0, sizeof(builder->recent));
}

static int add_units(struct builder *builder, struct units *units,
		     const struct dwarf_finder *finder, bool *whole)
{
	*whole = true;
	VECTOR_FOR(unit, &units->all) {
		bool found;
		builder->declarations.count = 0;
		int error = unit_each_body(units, unit, finder, add_body, builder, &found);
		if (error < 0)
			return error;
		*whole &= found;
		if (unit->skeleton.file != NULL)
			forget_dies(builder);
	}
	return 0;
}

static int update_catalogue(struct catalogue *catalogue, struct units *units,
			    const struct dwarf_finder *finder)
{
	if (catalogue->edition == units->edition &&
	    (catalogue->whole || catalogue->made_by == finder->serial))
		return 0;

	AUTO_FREE struct builder *builder = calloc(1, sizeof(*builder));
	if (builder == NULL)
		return fail_memory();
	bool whole;
	int error = add_units(builder, units, finder, &whole);
	die_scopes_deinit(&builder->scopes);
	free(builder->declarations.items);
	if (error < 0) {
		listing_deinit(&builder->listing);
		return error;
	}

	listing_deinit(&catalogue->listing);
	catalogue->listing = builder->listing;
	catalogue->edition = units->edition;
	catalogue->whole = whole;
	catalogue->made_by = finder->serial;
	catalogue->memory = builder->listing.strings.size +
			    builder->listing.names.capacity * sizeof(struct names) +
			    builder->listing.entries.capacity * sizeof(struct entry);
	return 0;
}

static bool is_wanted(const struct names *names, source_name_filter *wanted, void *arg)
{
	return wanted(arg, names->name) ||
	       (names->qualified != names->name && wanted(arg, names->qualified)) ||
	       (names->linkage != NULL && wanted(arg, names->linkage));
}

/* Copies what is wanted, so that it can be visited once the lock is released. */
static int select_entries(const struct listing *all, source_name_filter *wanted, void *arg,
			  struct listing *selected)
{
	/* For each of all's names, 1 more than its index among the selected, or 0. */
	AUTO_FREE uint32_t *places = calloc(all->names.count + 1, sizeof(*places));
	if (places == NULL)
		return fail_memory();

	int error = 0;
	for (size_t i = 0; error == 0 && i < all->names.count; i++) {
		if (!is_wanted(&all->names.items[i], wanted, arg))
			continue;
		error = add_names(selected, &all->names.items[i]);
		places[i] = (uint32_t)selected->names.count;
	}
	for (size_t i = 0; error == 0 && selected->names.count > 0 && i < all->entries.count; i++) {
		struct entry entry = all->entries.items[i];
		if (places[entry.names] == 0)
			continue;
		entry.names = places[entry.names] - 1;
		error = VECTOR_PUSH(&selected->entries, entry);
	}
	return error;
}

static int catalogue_create(struct object_file *object, void **data)
{
	(void)object;
	*data = calloc(1, sizeof(struct catalogue));
	return *data != NULL ? 0 : fail_memory();
}

static void catalogue_destroy(void *data)
{
	listing_deinit(&((struct catalogue *)data)->listing);
	free(data);
}

static size_t catalogue_memory(const void *data)
{
	return ((const struct catalogue *)data)->memory;
}

static const struct lazy_part catalogue_part = { catalogue_create, catalogue_destroy,
						 catalogue_memory };

static int look_up(struct object_file *object, const struct dwarf_finder *finder,
		   source_name_filter *wanted, void *arg, struct listing *selected)
{
	struct units *units;
	void *data;
	int error = object_units(object, finder, &units);
	if (error == 0)
		error = object_lazy_part(object, &catalogue_part, &data);
	if (error != 0)
		return error == -ENOENT ? 0 : error;

	LOCK_OR_FAIL(&units->lock);
	struct catalogue *catalogue = data;
	error = units_update(units);
	if (error == 0)
		error = update_catalogue(catalogue, units, finder);
	return error < 0 ? error : select_entries(&catalogue->listing, wanted, arg, selected);
}

int source_functions_each(struct object_file *object, const struct dwarf_finder *finder,
			  source_name_filter *wanted, source_function_visitor *visit, void *arg)
{
	CLEANUP(listing_deinit) struct listing selected = { 0 };
	int result = look_up(object, finder, wanted, arg, &selected);

	for (size_t i = 0; result == 0 && i < selected.entries.count; i++) {
		const struct entry *entry = &selected.entries.items[i];
		const struct names *names = &selected.names.items[entry->names];
		const struct source_function function = { names->name, names->qualified,
							  names->linkage, entry->vaddr,
							  entry->inlined };
		result = visit(arg, &function);
	}
	return result;
}
