/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/resolve.h"

#include "base/error.h"
#include "probe/explain.h"
#include "probe/find.h"
#include "probe/ifunc.h"
#include "probe/lines.h"
#include "probe/offset.h"
#include "probe/references.h"
#include "probe/site.h"

struct name_search {
	struct candidates *candidates;
	const struct probe *probe;
};

static int find_in(void *arg, struct module *module)
{
	struct candidates *candidates = ((struct name_search *)arg)->candidates;
	const struct probe *probe = ((struct name_search *)arg)->probe;
	if (probe->type == PROBE_USDT)
		return find_usdt_notes(candidates, probe, module);
	if (probe->type == PROBE_PLT)
		return find_plt_stubs(candidates, probe, module);
	return find_functions(candidates, probe, module);
}

static int find_names(struct candidates *candidates, const struct probe *probe,
		      const struct selection *selection)
{
	return selection_each(selection, candidates->view, find_in,
			      &(struct name_search){ candidates, probe });
}

static int find_everywhere(struct candidates *candidates, const struct probe *probe,
			   const struct selection *selection)
{
	if (probe->type == PROBE_LINE)
		return find_lines(candidates, probe, selection);
	int error = find_names(candidates, probe, selection);
	if (error < 0 || candidates->all.count > 0)
		return error;
	return explain_no_site(candidates->view, probe, selection);
}

static int find_bound(struct candidates *candidates, const struct probe *probe,
		      const struct selection *selection, struct module *from)
{
	const char *name = from->info.name;
	if (from->object == NULL)
		return fail(ENOENT, "the references of %s are not known: %s", name,
			    from->info.problem != NULL ? from->info.problem : "it has no file");
	int referred = find_references(candidates, probe, from);
	if (referred < 0)
		return referred;
	if (!referred)
		return fail(ENOENT, "%s refers to no function that matches '%.200s'", name,
			    probe->name.text);
	if (candidates->all.count == 0)
		return fail(ENOENT, "the reference of %s to '%.200s' binds to no matching function",
			    name, probe->name.text);

	const struct module *definer = candidates->all.items[0].module;
	size_t kept = 0;
	VECTOR_FOR(candidate, &candidates->all)
		if (selection_has(selection, candidate->module))
			candidates->all.items[kept++] = *candidate;
	candidates->all.count = kept;
	if (kept == 0)
		return fail(ENOENT, "the reference of %s to '%.200s' binds to the function in %s",
			    name, probe->name.text, definer->info.name);
	return 0;
}

static int check_selection(const struct layout *layout, const struct selection *selection)
{
	VECTOR_FOR(module, &layout->modules)
		if (selection_has(selection, *module))
			return 0;
	if (selection->pattern->text == NULL)
		return fail(ENXIO, "the module is not loaded");
	return explain_no_module(layout, selection->pattern->text, selection->only == NULL);
}

static int find_candidates(struct candidates *candidates, struct view *view,
			   const struct probe *probe, const struct resolve_request *request)
{
	struct module *from = NULL;
	int error = request->from != NULL ? view_module_named(view, request->from, &from) : 0;
	if (error == -ENOENT)
		return explain_no_module(view->layout, request->from, request->only == NULL);

	struct selection selection;
	if (error == 0)
		error = selection_init(&selection, view, &probe->module, request->only);
	if (error == 0 && request->no_prefix)
		selection_refuse_prefix(&selection);
	if (error == 0)
		error = check_selection(view->layout, &selection);
	if (error != 0)
		return error;

	error = from != NULL ? find_bound(candidates, probe, &selection, from)
			     : find_everywhere(candidates, probe, &selection);
	if (error == 0)
		error = ifunc_resolve(candidates);
	if (error < 0)
		return error;
	candidates_sort_unique(candidates);
	return probe->has_offset ? offset_apply(candidates, probe) : 0;
}

/* Returns 1 if a probe that is read as names only, such as `app:12` or `f+4`, has a site. */
static int names_have_site(struct view *view, const char *text, const struct module *only)
{
	CLEANUP(probe_deinit) struct probe probe;
	CLEANUP(candidates_deinit) struct candidates candidates = { .view = view };
	struct selection selection;
	int error = probe_parse(&probe, text, PROBE_NAMES_ONLY);
	if (error == 0)
		error = selection_init(&selection, view, &probe.module, only);
	if (error == 0)
		error = find_names(&candidates, &probe, &selection);
	return error_is_shortage(error) ? error : candidates.all.count > 0;
}

/* A symbol may have any name, and release 1.0 read such a text as a name. So that goes first. */
static int parse(struct probe *probe, struct space *space, const struct resolve_request *request)
{
	int error = probe_parse(probe, request->probe, PROBE_WITH_NUMBERS);
	if (!probe->has_number)
		return error;

	/* A probe that is a name in one object is not malformed in another. */
	SCOPED_VIEW(view, space);
	int is_name = names_have_site(&view, request->probe, error == 0 ? request->only : NULL);
	if (is_name < 0)
		return is_name;
	probe_deinit(probe);
	return probe_parse(probe, request->probe, is_name ? PROBE_NAMES_ONLY : PROBE_WITH_NUMBERS);
}

/*
 * Rereads the mappings, since a breakpoint at a site in an unloaded library would corrupt other
 * memory. A process that has exited keeps its last layout.
 */
static int refresh_layout(struct space *space)
{
	SCOPED_VIEW(view, space);
	return view_refresh_for_any_change(&view);
}

int resolve(struct space *space, const struct resolve_request *request, int *visitor_result)
{
	CLEANUP(probe_deinit) struct probe probe;
	int error = parse(&probe, space, request);
	if (error < 0)
		return error;
	if (request->from != NULL && probe.type != PROBE_FUNCTION)
		return fail(EINVAL, "only a function can be resolved from a module, not '%.300s'",
			    request->probe);

	error = request->only == NULL ? refresh_layout(space) : 0;
	if (error < 0)
		return error;

	SCOPED_VIEW(view, space);
	CLEANUP(candidates_deinit) struct candidates candidates = { .view = &view };
	error = find_candidates(&candidates, &view, &probe, request);
	if (error < 0)
		return error;

	struct site_maker maker = { .space = space, .is_return = probe.is_return };
	*visitor_result = 0;
	for (size_t i = 0; error == 0 && *visitor_result == 0 && i < candidates.all.count; i++) {
		struct proc_site site;
		error = site_make(&maker, &candidates.all.items[i], &site);
		if (error == 0)
			*visitor_result = request->visit(request->arg, &site);
	}
	site_maker_deinit(&maker);
	return error;
}
