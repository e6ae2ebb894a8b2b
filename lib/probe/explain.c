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

struct inquiry {
	const struct view *view;
	const struct probe *probe;
	const struct module *module; /* that is being searched */
	struct nearest nearest;
	const char *remark; /* on a symbol that has the very name, or NULL */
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

/* One who gives no scope is compared with the name's last part. */
static void offer_qualified(struct nearest *nearest, const char *name)
{
	const char *colon = strrchr(name, ':');
	bool unqualified = colon != NULL && strchr(nearest->wanted, ':') == NULL;
	nearest_offer(nearest, unqualified ? colon + 1 : name, name);
}

static int offer_demangled(struct nearest *nearest, const char *raw)
{
	AUTO_FREE char *bare = NULL;
	int error = demangle(raw, DEMANGLE_NAME_ONLY, &bare);
	if (error < 0 || bare == NULL)
		return error;

	/* With the right name and the wrong parameters, the overloads are what helps. */
	size_t length = strlen(bare);
	if (strncmp(nearest->wanted, bare, length) == 0 && nearest->wanted[length] == '(') {
		AUTO_FREE char *full = NULL;
		error = demangle(raw, DEMANGLE_FULL, &full);
		if (full != NULL)
			nearest_keep(nearest, 0, full);
		return error;
	}

	offer_qualified(nearest, bare);
	return 0;
}

static int offer_version(struct inquiry *inquiry, const struct symbol *symbol)
{
	const char *version;
	int error = object_symbol_version(inquiry->module->object, symbol, &version);
	if (error < 0)
		return error;
	const char *at = symbol->obsolete ? "@" : "@@";
	char shown[NEAREST_NAME_SIZE + 1];
	snprintf(shown, sizeof(shown), "%s%s%s", symbol->name, version != NULL ? at : "",
		 version != NULL ? version : "");
	nearest_keep(&inquiry->nearest, version != NULL ? 0 : 1, shown);
	return 0;
}

/* The name is right, so something else is not. */
static int examine_namesake(struct inquiry *inquiry, const struct symbol *symbol)
{
	if (!symbol_type_is_function(GELF_ST_TYPE(symbol->elf.st_info)))
		inquiry->remark = "that symbol is not a function";
	else if (suffix_kind(symbol->name, NULL) == SUFFIX_COLD)
		inquiry->remark = "a .cold part is not an entry";
	else if (inquiry->probe->version.text == NULL)
		inquiry->remark = "that symbol does not lie in loaded code";
	else
		return offer_version(inquiry, symbol);
	return 0;
}

static int offer_symbol(void *arg, const struct symbol *symbol)
{
	struct inquiry *inquiry = arg;
	if (strcmp(symbol->name, inquiry->nearest.wanted) == 0)
		return examine_namesake(inquiry, symbol);
	if (!symbol_type_is_function(GELF_ST_TYPE(symbol->elf.st_info)) ||
	    suffix_kind(symbol->name, NULL) == SUFFIX_COLD)
		return 0;
	if (demangle_applies(symbol->name) && !demangle_applies(inquiry->nearest.wanted))
		return offer_demangled(&inquiry->nearest, symbol->name);
	nearest_offer(&inquiry->nearest, symbol->name, symbol->name);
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

/* A function that was inlined everywhere has no symbol. The search has read the DWARF already. */
static int offer_functions(struct inquiry *inquiry)
{
	int error = object_each_stored(inquiry->module->object, offer_symbol, inquiry);
	if (error < 0 || inquiry->probe->version.text != NULL)
		return error;
	return space_source_functions(inquiry->view->space, inquiry->module, is_near,
				      offer_source_function, &inquiry->nearest);
}

static int offer_stubs(struct inquiry *inquiry)
{
	const struct plt_stub *stubs;
	size_t count;
	int error = plt_stubs(inquiry->module->object, &stubs, &count);
	for (size_t i = 0; error == 0 && i < count; i++) {
		char callee[NEAREST_NAME_SIZE + 1];
		const char *shown = stubs[i].demangled;
		text_copy(callee, MIN(sizeof(callee), strcspn(shown, "(@") + 1), shown);
		nearest_offer(&inquiry->nearest, callee, shown);
	}
	return error;
}

static int offer_notes(struct inquiry *inquiry)
{
	const struct usdt_note *notes;
	size_t count;
	int error = usdt_notes(inquiry->module->object, &notes, &count);
	for (size_t i = 0; error == 0 && i < count; i++) {
		char shown[NEAREST_NAME_SIZE + 1];
		snprintf(shown, sizeof(shown), "%s:%s", notes[i].provider, notes[i].name);
		if (pattern_matches(&inquiry->probe->name, notes[i].name))
			nearest_keep(&inquiry->nearest, 0, shown);
		else
			nearest_offer(&inquiry->nearest, notes[i].name, shown);
	}
	return error;
}

static int offer_module(struct inquiry *inquiry)
{
	if (inquiry->probe->type == PROBE_USDT)
		return offer_notes(inquiry);
	if (inquiry->probe->name.glob != NULL)
		return 0;
	if (inquiry->probe->type == PROBE_PLT)
		return offer_stubs(inquiry);
	return offer_functions(inquiry);
}

/* The function may be there, but in another module. */
static int offer_elsewhere(struct inquiry *inquiry)
{
	const struct probe *probe = inquiry->probe;
	if (probe->type != PROBE_FUNCTION || probe->name.glob != NULL)
		return 0;
	struct symbol symbol;
	int error = object_symbol_named(inquiry->module->object, probe->name.text, &symbol);
	if (error == 0 && symbol_type_is_function(GELF_ST_TYPE(symbol.elf.st_info))) {
		char shown[NEAREST_NAME_SIZE + 1];
		snprintf(shown, sizeof(shown), "%s:%s", inquiry->module->info.name, symbol.name);
		nearest_keep(&inquiry->nearest, 0, shown);
	}
	return error;
}

static int inquire(struct inquiry *inquiry, const struct selection *selection)
{
	VECTOR_FOR(module, &inquiry->view->layout->modules) {
		inquiry->module = *module;
		if ((*module)->object == NULL)
			continue;
		int error = selection_has(selection, *module) ? offer_module(inquiry)
							      : offer_elsewhere(inquiry);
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
	struct inquiry inquiry = { .view = view,
				   .probe = probe,
				   .nearest.wanted = probe->name.text };
	int error = selection->only == NULL ? inquire(&inquiry, selection) : 0;
	if (error < 0)
		return error;

	const struct module *module = selection->only != NULL ? selection->only : selection->named;
	const char *place = probe->module.text != NULL ? probe->module.text : "any object";
	const char *remark = inquiry.remark;
	if (module != NULL) {
		place = module->info.name;
		remark = remark != NULL ? remark : module->info.problem;
	}

	char wanted[256];
	char hint[NEAREST_HINT_SIZE];
	describe_wanted(probe, wanted, sizeof(wanted));
	return fail(ENOENT, "no %s in %.200s%s%s%s", wanted, place, remark != NULL ? ": " : "",
		    remark != NULL ? remark : "", nearest_hint(&inquiry.nearest, hint));
}
