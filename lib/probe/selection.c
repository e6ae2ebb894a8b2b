/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/selection.h"

#include <limits.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"

int selection_init(struct selection *selection, struct view *view, const struct pattern *pattern,
		   const struct module *only)
{
	*selection = (struct selection){ .pattern = pattern, .only = only };
	if (pattern->text == NULL)
		return 0;

	/* An exact name comes first, since a name such as [vdso] may look like a glob. */
	struct module *named = layout_module_named(view->layout, pattern->text);
	if (pattern->glob != NULL) {
		if (named != NULL && module_name_rank(named, pattern->text) <= RANK_SONAME)
			selection->named = named;
		return 0;
	}

	int error =
		named == NULL && only == NULL ? view_module_named(view, pattern->text, &named) : 0;
	if (error == 0)
		selection->named = named;
	return error == -ENOENT ? 0 : error;
}

void selection_refuse_prefix(struct selection *selection)
{
	if (selection->named != NULL &&
	    module_name_rank(selection->named, selection->pattern->text) == RANK_PREFIX)
		selection->named = NULL;
}

/* A glob may match the part before the first dot, so `lib[cm]` matches libc.so.6. */
static bool name_matches(const struct pattern *pattern, const char *name)
{
	if (name == NULL)
		return false;
	char stem[NAME_MAX + 1];
	text_copy(stem, MIN(sizeof(stem), strcspn(name, ".") + 1), name);
	return pattern_matches(pattern, name) || pattern_matches(pattern, stem);
}

/* Only a glob with a slash is tried on paths, or `*lib*` would match everything under /usr/lib. */
static bool glob_matches(const struct pattern *pattern, const struct module *module)
{
	const char *loaded_as = module->loaded_as != NULL ? module->loaded_as : module->info.path;
	if (strchr(pattern->text, '/') != NULL)
		return pattern_matches(pattern, module->info.path) ||
		       pattern_matches(pattern, loaded_as);
	return name_matches(pattern, module->info.name) ||
	       name_matches(pattern, module->info.soname) ||
	       name_matches(pattern, text_base_name(loaded_as));
}

bool selection_has(const struct selection *selection, const struct module *module)
{
	if (selection->only != NULL && module != selection->only)
		return false;
	if (selection->pattern->text == NULL)
		return true;
	if (selection->named != NULL || selection->pattern->glob == NULL)
		return module == selection->named;
	return glob_matches(selection->pattern, module);
}

int selection_each(const struct selection *selection, const struct view *view,
		   module_searcher *search, void *arg)
{
	VECTOR_FOR(at, &view->layout->modules) {
		struct module *module = *at;
		if (module->object == NULL || !selection_has(selection, module))
			continue;
		int error = search(arg, module);
		if (error_ends_search(error) ||
		    (error < 0 && (module == selection->named || module == selection->only)))
			return error;
		if (error < 0)
			log_line("%s: search cut short: %s", module->info.path, error_message());
	}
	return 0;
}

const char *selection_label(const struct selection *selection)
{
	const struct module *module = selection->only != NULL ? selection->only : selection->named;
	if (module != NULL)
		return module->info.name;
	return selection->pattern->text != NULL ? selection->pattern->text : "any object";
}
