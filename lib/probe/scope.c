/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/scope.h"

#include "base/error.h"
#include "base/text.h"

#define AUTO_SCOPE CLEANUP(cleanup_scope)
static void cleanup_scope(struct scope *scope)
{
	free(scope->modules.items);
}

static size_t position_in(const struct scope *scope, const struct module *module)
{
	size_t position = 0;
	while (position < scope->modules.count && scope->modules.items[position] != module)
		position++;
	return position;
}

bool scope_has(const struct scope *scope, const struct module *module)
{
	return position_in(scope, module) < scope->modules.count;
}

static int add_once(struct scope *scope, struct module *module)
{
	return scope_has(scope, module) ? 0 : VECTOR_PUSH(&scope->modules, module);
}

static bool satisfies_needed(const struct module *module, const char *needed)
{
	const char *name = text_base_name(needed);
	return strcmp(module->info.name, name) == 0 ||
	       (module->info.soname != NULL && strcmp(module->info.soname, needed) == 0) ||
	       (module->loaded_as != NULL && strcmp(text_base_name(module->loaded_as), name) == 0);
}

static int add_needed(struct scope *scope, const struct scope *loaded, const struct image *image,
		      const GElf_Dyn *entry)
{
	AUTO_FREE char *needed = NULL;
	int error = image_dynamic_string(image, entry->d_un.d_val, &needed);
	if (error < 0)
		return error_ends_search(error) ? error : 0;
	VECTOR_FOR(module, &loaded->modules)
		if (satisfies_needed(*module, needed))
			return add_once(scope, *module);
	return 0;
}

static int add_dependencies(struct scope *scope, const struct scope *loaded,
			    const struct module *module)
{
	const struct image *image = object_image(module->object);
	VECTOR_FOR(entry, &image->dynamic) {
		int error = entry->d_tag == DT_NEEDED ? add_needed(scope, loaded, image, entry) : 0;
		if (error < 0)
			return error;
	}
	return 0;
}

/*
 * Starting a program, and each dlopen(), appends a group of modules to the loader's list: one
 * module and its dependencies. This moves `*end` past the group that starts at `*end`. Preloaded
 * libraries come before the program's dependencies, so they fall inside its group.
 */
static int skip_group(const struct scope *loaded, size_t *end)
{
	for (size_t next = (*end)++; next < *end; next++) {
		AUTO_SCOPE struct scope needs = { 0 };
		int error = add_dependencies(&needs, loaded, loaded->modules.items[next]);
		if (error < 0)
			return error;
		VECTOR_FOR(module, &needs.modules)
			*end = MAX(*end, position_in(loaded, *module) + 1);
	}
	return 0;
}

/* Adds the library whose dlopen() brought in the one at `position`, then all that it needs. */
static int add_group(struct scope *scope, const struct scope *loaded, size_t start, size_t position)
{
	int error = 0;
	size_t root = start;
	for (size_t end = start; error == 0 && end <= position; error = skip_group(loaded, &end))
		root = end;

	size_t next = scope->modules.count;
	if (error == 0)
		error = add_once(scope, loaded->modules.items[root]);
	for (; error == 0 && next < scope->modules.count; next++)
		error = add_dependencies(scope, loaded, scope->modules.items[next]);
	return error;
}

static int add_first(struct scope *scope, const struct scope *loaded, size_t count)
{
	int error = 0;
	for (size_t i = 0; error == 0 && i < count; i++)
		error = add_once(scope, loaded->modules.items[i]);
	return error;
}

/* The vDSO is on the loader's list, but is never searched. */
static int list_namespace(struct scope *loaded, const struct layout *layout, unsigned lmid)
{
	VECTOR_FOR(at, &layout->modules) {
		struct module *module = *at;
		if (module->object == NULL || module->info.lmid != lmid ||
		    strcmp(module->info.path, "[vdso]") == 0)
			continue;
		int error = VECTOR_PUSH(&loaded->modules, module);
		if (error < 0)
			return error;
	}
	return 0;
}

static bool is_symbolic(const struct image *image)
{
	VECTOR_FOR(entry, &image->dynamic)
		if (entry->d_tag == DT_SYMBOLIC)
			return true;
	return (image_dynamic(image, DT_FLAGS) & DF_SYMBOLIC) != 0;
}

/*
 * We cannot see which libraries were opened with RTLD_GLOBAL. So all other dlopen() groups are
 * searched last: if nothing else satisfies a reference, one of them must be global.
 */
int scope_init(struct scope *scope, const struct layout *layout, struct module *from)
{
	AUTO_SCOPE struct scope loaded = { 0 };
	int error = list_namespace(&loaded, layout, from->info.lmid);
	size_t position = position_in(&loaded, from);
	if (error < 0 || position >= loaded.modules.count)
		return error;

	size_t at_start = 0;
	error = skip_group(&loaded, &at_start);
	if (error == 0 && is_symbolic(object_image(from->object)))
		error = add_once(scope, from);
	if (error == 0)
		error = add_first(scope, &loaded, at_start);
	if (error == 0 && position >= at_start)
		error = add_group(scope, &loaded, at_start, position);
	if (error == 0)
		error = add_first(scope, &loaded, loaded.modules.count);

	/* One copy of the loader serves every namespace. */
	struct module *loader = layout_module_at(layout, layout->loader_addr);
	if (error == 0 && from->info.lmid != 0 && loader != NULL && loader->object != NULL)
		error = add_once(scope, loader);
	return error;
}
