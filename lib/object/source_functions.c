/* SPDX-License-Identifier: BSD-2-Clause */
/* The first search lists the functions of all units, so that later ones only filter that list. */
#include "object/source_functions.h"

#include <string.h>

#include "base/arena.h"
#include "base/error.h"
#include "dwarf/die_origin.h"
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

struct function_list {
	VECTOR(struct names) names;
	VECTOR(struct entry) entries;
	struct arena strings;
};

/* The lazy part. It is guarded by the lock of the object's `struct units`. */
struct function_cache {
	struct function_list list;
	unsigned generation; /* of the units; 0 until it is made */
	bool complete;	     /* no .dwo file was missing */
	uint64_t made_by;    /* a finder's serial */
	atomic_size_t memory;
};

/* Maps a function's names in the DWARF to the index of their copy in the list. */
struct recent {
	struct die_names found;
	const struct unit *walked; /* `found` points into this, and holds for no other */
	uint32_t names;
};

struct builder {
	struct function_list list;
	const struct unit *walked;
	VECTOR(struct die) declarations;    /* of the bodies of that unit */
	struct recent recent[RECENT_NAMES]; /* most bodies are instances of a few functions */
};

static void list_deinit(struct function_list *list)
{
	free(list->names.items);
	free(list->entries.items);
	arena_deinit(&list->strings);
	*list = (struct function_list){ 0 };
}

static const char *copy(struct function_list *list, const char *text)
{
	return text != NULL ? arena_copy(&list->strings, text, strlen(text)) : NULL;
}

static int add_names(struct function_list *list, const struct names *names)
{
	struct names kept = { .name = copy(list, names->name),
			      .linkage = copy(list, names->linkage) };
	bool same = strcmp(names->qualified, names->name) == 0;
	kept.qualified = same ? kept.name : copy(list, names->qualified);
	if (kept.name == NULL || kept.qualified == NULL ||
	    (kept.linkage == NULL && names->linkage != NULL))
		return fail_memory();
	return VECTOR_PUSH(&list->names, kept);
}

static bool language_has_scopes(const struct die *die)
{
	const struct die root = die_root(die);
	uint64_t language = die_number(&root, DW_AT_language, 0, 0);
	return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
	       language != DW_LANG_C11 && language != DW_LANG_Go;
}

/*
 * Gives the name with its scopes as a heap string, or leaves NULL if `name` is complete. The
 * linkage name is the quickest source, but gcc gives a static function none.
 */
static int qualify(const struct die *body, const struct die_names *found, const char *name,
		   char **qualified)
{
	if (found->linkage != NULL && demangle_applies(found->linkage))
		return demangle(found->linkage, DEMANGLE_NAME_ONLY, qualified);
	if (!language_has_scopes(body))
		return 0;
	return die_scopes_qualify(&found->declaration, name, qualified);
}

static int learn_names(struct builder *builder, const struct die *body,
		       const struct die_names *found)
{
	struct names names = { .name = found->name != NULL ? found->name : found->linkage,
			       .linkage = found->linkage };
	AUTO_FREE char *qualified = NULL;
	int error = qualify(body, found, names.name, &qualified);
	if (error < 0)
		return error;
	names.qualified = qualified != NULL ? qualified : names.name;
	return add_names(&builder->list, &names);
}

static bool is_absent_or_equal(const struct die *instance, unsigned of_call, unsigned of_function)
{
	struct die function = *instance;
	die_inherit(&function, of_function);
	uint64_t declared = die_number(&function, of_function, 0, 0);
	return die_number(instance, of_call, 0, declared) == declared;
}

/*
 * gcc splits a function's tail off as f.part.0, and often inlines it back. In DWARF that looks like
 * a recursive call, made from the line and column of the function's own name. It is not an entry to
 * the function.
 */
static bool is_reinlined_part(const struct builder *builder, const struct body *body,
			      const struct die_names *found)
{
	if (body->caller == NO_CALLER ||
	    !die_equal(&builder->declarations.items[body->caller], &found->declaration))
		return false;

	return is_absent_or_equal(body->die, DW_AT_call_line, DW_AT_decl_line) &&
	       is_absent_or_equal(body->die, DW_AT_call_column, DW_AT_decl_column);
}

/*
 * Whether this is an inlined wrapper from a header, such as the memcpy() of _FORTIFY_SOURCE, which
 * only calls the real function. Those are marked artificial. So are implicit constructors and the
 * like, but they have a scope.
 */
static bool is_wrapper(const struct body *body, const struct names *names)
{
	return body->caller != NO_CALLER && names->qualified == names->name &&
	       die_inherits(*body->die, DW_AT_artificial);
}

static int add_body(void *arg, const struct body *body)
{
	struct builder *builder = arg;
	if (builder->list.strings.size > MAX_COPIED_NAMES)
		return fail(ENOEXEC, "its names are too long");

	struct die_names found = die_names(body->die);
	int error = VECTOR_PUSH(&builder->declarations, found.declaration);
	if (error < 0 || (found.name == NULL && found.linkage == NULL) ||
	    is_reinlined_part(builder, body, &found))
		return error;

	struct recent *recent = &builder->recent[found.declaration.position % RECENT_NAMES];
	if (recent->walked != builder->walked ||
	    !die_equal(&recent->found.declaration, &found.declaration) ||
	    recent->found.name != found.name || recent->found.linkage != found.linkage) {
		error = learn_names(builder, body->die, &found);
		if (error < 0)
			return error;
		*recent = (struct recent){ found, builder->walked,
					   (uint32_t)(builder->list.names.count - 1) };
	}
	if (is_wrapper(body, &builder->list.names.items[recent->names]))
		return 0;
	return VECTOR_PUSH(&builder->list.entries, (struct entry){ body->entry_vaddr, recent->names,
								   body->caller != NO_CALLER });
}

static int add_units(struct builder *builder, struct units *units,
		     const struct dwarf_finder *finder, bool *complete)
{
	*complete = true;
	int error = units_list(units);
	for (size_t i = 0; error == 0 && i < units->map.with_code.count; i++) {
		struct unit *unit = units->map.with_code.items[i];
		bool found;
		builder->walked = unit;
		builder->declarations.count = 0;
		error = unit_each_body(unit, finder, add_body, builder, &found);
		*complete &= found;
	}
	return error;
}

static int update_cache(struct function_cache *cache, struct units *units,
			const struct dwarf_finder *finder)
{
	if (cache->generation == units->generation &&
	    (cache->complete || cache->made_by == finder->serial))
		return 0;

	AUTO_FREE struct builder *builder = calloc(1, sizeof(*builder));
	if (builder == NULL)
		return fail_memory();
	bool complete;
	int error = add_units(builder, units, finder, &complete);
	free(builder->declarations.items);
	if (error < 0) {
		list_deinit(&builder->list);
		return error;
	}

	list_deinit(&cache->list);
	cache->list = builder->list;
	cache->generation = units->generation;
	cache->complete = complete;
	cache->made_by = finder->serial;
	cache->memory = builder->list.strings.size +
			builder->list.names.capacity * sizeof(struct names) +
			builder->list.entries.capacity * sizeof(struct entry);
	return 0;
}

static bool is_wanted(const struct names *names, source_name_filter *wanted, void *arg)
{
	return wanted(arg, names->name) ||
	       (names->qualified != names->name && wanted(arg, names->qualified)) ||
	       (names->linkage != NULL && wanted(arg, names->linkage));
}

/* Copies what is wanted, so that it can be visited once the lock is released. */
static int select_entries(const struct function_list *all, source_name_filter *wanted, void *arg,
			  struct function_list *selected)
{
	/* For each of `all->names`, its index in `selected->names` plus 1, or 0 if not wanted. */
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

static int cache_create(struct object_file *object, void **data)
{
	(void)object;
	*data = calloc(1, sizeof(struct function_cache));
	return *data != NULL ? 0 : fail_memory();
}

static void cache_destroy(void *data)
{
	list_deinit(&((struct function_cache *)data)->list);
	free(data);
}

static size_t cache_memory(const void *data)
{
	return ((const struct function_cache *)data)->memory;
}

static const struct lazy_part cache_part = { cache_create, cache_destroy, cache_memory };

static int look_up(struct object_file *object, const struct dwarf_finder *finder,
		   source_name_filter *wanted, void *arg, struct function_list *selected)
{
	struct units *units;
	void *data;
	int error = object_units(object, finder, &units);
	if (error == 0)
		error = object_lazy_part(object, &cache_part, &data);
	if (error != 0)
		return error == -ENOENT ? 0 : error;

	LOCK_UNITS_OR_FAIL(units);
	struct function_cache *cache = data;
	error = update_cache(cache, units, finder);
	return error < 0 ? error : select_entries(&cache->list, wanted, arg, selected);
}

int source_functions_each(struct object_file *object, const struct dwarf_finder *finder,
			  source_name_filter *wanted, source_function_visitor *visit, void *arg)
{
	CLEANUP(list_deinit) struct function_list selected = { 0 };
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
