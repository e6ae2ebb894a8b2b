/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/resolve.h"

#include "base/error.h"
#include "base/log.h"
#include "probe/explain.h"
#include "probe/find.h"
#include "probe/ifunc.h"
#include "probe/references.h"
#include "probe/site.h"

static int find_in(struct candidates *candidates, const struct probe *probe, struct module *module)
{
	if (probe->type == PROBE_USDT)
		return find_usdt_notes(candidates, probe, module);
	if (probe->type == PROBE_PLT)
		return find_plt_stubs(candidates, probe, module);
	return find_functions(candidates, probe, module);
}

/* One damaged or rewritten file does not hide the sites in the others. */
static int find_everywhere(struct candidates *candidates, const struct probe *probe,
			   const struct selection *selection)
{
	VECTOR_FOR(at, &candidates->view->layout->modules) {
		struct module *module = *at;
		if (module->object == NULL || !selection_has(selection, module))
			continue;
		int error = find_in(candidates, probe, module);
		if (error_is_shortage(error) ||
		    (error < 0 && (module == selection->named || module == selection->only)))
			return error;
		if (error < 0)
			log_line("%s: search cut short: %s", module->info.path, error_message());
	}
	return candidates->all.count > 0 ? 0 : explain_no_site(candidates->view, probe, selection);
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
	return error < 0 ? error : ifunc_resolve(candidates);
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
	int error = probe_parse(&probe, request->probe);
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
	candidates_sort_unique(&candidates);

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
