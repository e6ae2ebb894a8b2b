/* SPDX-License-Identifier: BSD-2-Clause */
#include "api/object_query.h"

#include <inttypes.h>
#include <stdio.h>

/* A name that is cut short here is still longer than any path, and so matches nothing. */
void object_name_format(char text[OBJECT_NAME_MAX], uint64_t lmid, const char *name)
{
	snprintf(text, OBJECT_NAME_MAX, "LM%" PRIx64 "`%s", lmid, name);
}

static struct module *special_module(const struct layout *layout, const struct object_query *query)
{
	if (query->name == PROC_EVERY_OBJECT) {
		VECTOR_FOR(module, &layout->modules) {
			if (query->lmid == ANY_NAMESPACE || query->lmid == (*module)->info.lmid)
				return *module;
		}
		return NULL;
	}
	struct module *module =
		query->name == PROC_THE_PROGRAM ? layout_program(layout) : layout_loader(layout);
	return module != NULL && layout_namespace_has(layout, query->lmid, module) ? module : NULL;
}

static int find_special(const struct object_query *query, struct view *view, struct module **module)
{
	*module = special_module(view->layout, query);
	if (*module != NULL)
		return 0;

	int error = view_refresh_for_objects(view);
	*module = special_module(view->layout, query);
	if (error < 0 || *module != NULL)
		return error;
	if (query->lmid != ANY_NAMESPACE)
		return fail(ENOENT, "namespace %" PRIu64 " has no such object", query->lmid);
	return fail(ENOENT, query->name == PROC_THE_LOADER ? "the program has no loader"
							   : "the program is not known");
}

int object_query_find(const struct object_query *query, struct view *view, struct module **module)
{
	if (is_special_name(query->name))
		return find_special(query, view, module);
	const char *plain = query->name;
	if (query->lmid == ANY_NAMESPACE || query->lmid == module_name_take_lmid(&plain))
		return view_module_named(view, query->name, module);

	char name[OBJECT_NAME_MAX];
	object_name_format(name, query->lmid, query->name);
	return view_module_named(view, name, module);
}
