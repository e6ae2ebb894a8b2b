/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/explain.h"

#include <stdio.h>

#include "base/error.h"
#include "base/text.h"
#include "object/clone_suffix.h"
#include "object/plt.h"
#include "object/usdt.h"
#include "probe/nearest.h"
#include "space/source_lines.h"
#include "symbols/demangle.h"

struct suggestion_search {
	const struct view *view;
	const struct probe *probe;
	const struct module *module; /* that is being searched */
	struct nearest nearest;
	const char *reason; /* why a symbol of exactly that name did not match, or NULL */
};

int explain_no_module(const struct layout *layout, const char *name, bool suggest)
{
	struct nearest nearest = { .wanted = name };
	for (size_t i = 0; suggest && i < layout->modules.count; i++) {
		const char *shown = layout->modules.items[i]->info.name;
		char stem[NEAREST_NAME_SIZE];
		text_copy(stem, MIN(sizeof(stem), strcspn(shown, ".") + 1), shown);
		nearest_offer(&nearest, strchr(name, '.') != NULL ? shown : stem, shown);
	}
	char hint[NEAREST_HINT_SIZE];
	return fail(ENXIO, "no module matches '%.200s'%s", name, nearest_hint(&nearest, hint));
}

/* If the wanted name has no `::`, compare it with the last component of `name`. */
static void offer_qualified(struct nearest *nearest, const char *name)
{
	const char *colon = strrchr(name, ':');
	bool unqualified = colon != NULL && strchr(nearest->wanted, ':') == NULL;
	nearest_offer(nearest, unqualified ? colon + 1 : name, name);
}

static int offer_demangled(struct nearest *nearest, const char *raw)
{
	AUTO_FREE char *name_only = NULL;
	int error = demangle(raw, DEMANGLE_NAME_ONLY, &name_only);
	if (error < 0 || name_only == NULL)
		return error;

	/* If only the parameters differ, suggest the overloads. */
	size_t length = strlen(name_only);
	if (strncmp(nearest->wanted, name_only, length) == 0 && nearest->wanted[length] == '(') {
		AUTO_FREE char *full = NULL;
		error = demangle(raw, DEMANGLE_FULL, &full);
		if (full != NULL)
			nearest_keep(nearest, 0, full);
		return error;
	}

	offer_qualified(nearest, name_only);
	return 0;
}

static int offer_version(struct suggestion_search *search, const struct symbol *symbol)
{
	const char *version;
	int error = object_symbol_version(search->module->object, symbol, &version);
	if (error < 0)
		return error;
	const char *at = symbol->obsolete ? "@" : "@@";
	char shown[NEAREST_NAME_SIZE + 1];
	snprintf(shown, sizeof(shown), "%s%s%s", symbol->name, version != NULL ? at : "",
		 version != NULL ? version : "");
	nearest_keep(&search->nearest, version != NULL ? 0 : 1, shown);
	return 0;
}

/* Finds out why a symbol of exactly the wanted name gave no site. */
static int explain_exact_name(struct suggestion_search *search, const struct symbol *symbol)
{
	if (!symbol_type_is_function(GELF_ST_TYPE(symbol->elf.st_info)))
		search->reason = "that symbol is not a function";
	else if (suffix_kind(symbol->name, NULL) == SUFFIX_COLD)
		search->reason = "a .cold part is not an entry";
	else if (search->probe->version.text == NULL)
		search->reason = "that symbol does not lie in loaded code";
	else
		return offer_version(search, symbol);
	return 0;
}

static int offer_symbol(void *arg, const struct symbol *symbol)
{
	struct suggestion_search *search = arg;
	if (strcmp(symbol->name, search->nearest.wanted) == 0)
		return explain_exact_name(search, symbol);
	if (!symbol_type_is_function(GELF_ST_TYPE(symbol->elf.st_info)) ||
	    suffix_kind(symbol->name, NULL) == SUFFIX_COLD)
		return 0;
	if (demangle_applies(symbol->name) && !demangle_applies(search->nearest.wanted))
		return offer_demangled(&search->nearest, symbol->name);
	nearest_offer(&search->nearest, symbol->name, symbol->name);
	return 0;
}

static bool is_near(void *nearest, const char *name)
{
	return nearest_distance(nearest, name) != NOT_NEAR;
}

static int offer_source_function(void *arg, const struct source_function *function)
{
	struct nearest *nearest = arg;
	if (strcmp(function->qualified, nearest->wanted) != 0)
		offer_qualified(nearest, function->qualified);
	return 0;
}

/* A function that was always inlined has no symbol, so try the DWARF, which is loaded by now. */
static int offer_functions(struct suggestion_search *search)
{
	int error = object_each_stored(search->module->object, offer_symbol, search);
	if (error < 0 || search->probe->version.text != NULL)
		return error;
	return space_source_functions(search->view->space, search->module, is_near,
				      offer_source_function, &search->nearest);
}

static int offer_stubs(struct suggestion_search *search)
{
	const struct plt_stub *stubs;
	size_t count;
	int error = plt_stubs(search->module->object, &stubs, &count);
	for (size_t i = 0; error == 0 && i < count; i++) {
		char callee[NEAREST_NAME_SIZE + 1];
		const char *shown = stubs[i].demangled;
		text_copy(callee, MIN(sizeof(callee), strcspn(shown, "(@") + 1), shown);
		nearest_offer(&search->nearest, callee, shown);
	}
	return error;
}

static int offer_notes(struct suggestion_search *search)
{
	const struct usdt_note *notes;
	size_t count;
	int error = usdt_notes(search->module->object, &notes, &count);
	for (size_t i = 0; error == 0 && i < count; i++) {
		char shown[NEAREST_NAME_SIZE + 1];
		snprintf(shown, sizeof(shown), "%s:%s", notes[i].provider, notes[i].name);
		if (pattern_matches(&search->probe->name, notes[i].name))
			nearest_keep(&search->nearest, 0, shown);
		else
			nearest_offer(&search->nearest, notes[i].name, shown);
	}
	return error;
}

static int offer_module(struct suggestion_search *search)
{
	if (search->probe->type == PROBE_USDT)
		return offer_notes(search);
	if (search->probe->name.glob != NULL)
		return 0;
	if (search->probe->type == PROBE_PLT)
		return offer_stubs(search);
	return offer_functions(search);
}

/* Suggests a function of the wanted name in a module that the probe did not select. */
static int offer_elsewhere(struct suggestion_search *search)
{
	const struct probe *probe = search->probe;
	if (probe->type != PROBE_FUNCTION || probe->name.glob != NULL)
		return 0;
	struct symbol symbol;
	int error = object_symbol_named(search->module->object, probe->name.text, &symbol);
	if (error == 0 && symbol_type_is_function(GELF_ST_TYPE(symbol.elf.st_info))) {
		char shown[NEAREST_NAME_SIZE + 1];
		snprintf(shown, sizeof(shown), "%s:%s", search->module->info.name, symbol.name);
		nearest_keep(&search->nearest, 0, shown);
	}
	return error;
}

static int collect_suggestions(struct suggestion_search *search, const struct selection *selection)
{
	VECTOR_FOR(module, &search->view->layout->modules) {
		search->module = *module;
		if ((*module)->object == NULL)
			continue;
		int error = selection_has(selection, *module) ? offer_module(search)
							      : offer_elsewhere(search);
		if (error_is_shortage(error))
			return error;
	}
	return 0;
}

static void describe_wanted(const struct probe *probe, char *text, size_t size)
{
	const char *name = probe->name.text;
	if (probe->type == PROBE_USDT)
		snprintf(text, size, "USDT probe matches '%.100s:%.100s'", probe->provider.text,
			 name);
	else if (probe->type == PROBE_PLT)
		snprintf(text, size, "PLT stub matches '%.200s@plt'", name);
	else if (probe->version.text != NULL)
		snprintf(text, size, "function matches '%.150s%s%.50s'", name,
			 probe->default_version ? "@@" : "@", probe->version.text);
	else
		snprintf(text, size, "function matches '%.200s'", name);
}

int explain_no_site(const struct view *view, const struct probe *probe,
		    const struct selection *selection)
{
	struct suggestion_search search = { .view = view,
					    .probe = probe,
					    .nearest.wanted = probe->name.text };
	int error = selection->only == NULL ? collect_suggestions(&search, selection) : 0;
	if (error < 0)
		return error;

	const struct module *module = selection->only != NULL ? selection->only : selection->named;
	const char *place = selection_label(selection);
	const char *reason = search.reason;
	if (reason == NULL && module != NULL)
		reason = module->info.problem;

	char wanted[256];
	char hint[NEAREST_HINT_SIZE];
	describe_wanted(probe, wanted, sizeof(wanted));
	return fail(ENOENT, "no %s in %.200s%s%s%s", wanted, place, reason != NULL ? ": " : "",
		    reason != NULL ? reason : "", nearest_hint(&search.nearest, hint));
}
