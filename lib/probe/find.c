/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/find.h"

#include "base/error.h"
#include "base/text.h"
#include "object/clone_suffix.h"
#include "object/function_extents.h"
#include "object/plt.h"
#include "probe/derived.h"
#include "probe/names.h"
#include "space/source_lines.h"
#include "symbols/demangle.h"

struct finder {
	struct candidates *candidates;
	const struct probe *probe;
	struct module *module;
	VECTOR(struct symbol) parts; /* the `.part` symbols of matching functions */
	int filter_error;
};

/* Makes up a symbol for a place that has none. A real symbol at the same place ranks above it. */
static struct symbol synthetic_symbol(const char *name, uint64_t vaddr)
{
	return (struct symbol){ .elf.st_value = vaddr, .name = name, .slot = NO_SLOT };
}

static bool version_matches(const struct probe *probe, const struct symbol *symbol,
			    const char *version)
{
	if (probe->version.text == NULL)
		return true;
	return version != NULL && pattern_matches(&probe->version, version) &&
	       !(probe->default_version && symbol->obsolete);
}

/* Assembly often leaves functions untyped, but also data. So only an exact name matches a label. */
int find_definition(struct candidates *candidates, const struct probe *probe, struct module *module,
		    const struct symbol *symbol)
{
	unsigned type = GELF_ST_TYPE(symbol->elf.st_info);
	bool callable =
		symbol_type_is_function(type) || (type == STT_NOTYPE && probe->name.glob == NULL);
	if (!callable)
		return 0;

	const char *version;
	int error = object_symbol_version(module->object, symbol, &version);
	if (error < 0 || !version_matches(probe, symbol, version))
		return error;
	return candidates_add_symbol(candidates, module, symbol, version);
}

static int add_named(void *arg, const struct symbol *symbol)
{
	struct finder *finder = arg;
	return find_definition(finder->candidates, finder->probe, finder->module, symbol);
}

static int add_if_matching(void *arg, const struct symbol *symbol)
{
	struct finder *finder = arg;
	if (!symbol_type_is_function(GELF_ST_TYPE(symbol->elf.st_info)))
		return 0;
	int match = name_match(&finder->probe->name, symbol->name);
	if (match <= MATCH_NONE)
		return match;
	if (match == MATCH_STEM && suffix_kind(symbol->name, NULL) == SUFFIX_TAIL)
		return VECTOR_PUSH(&finder->parts, *symbol);
	return add_named(finder, symbol);
}

static int find_symbols(struct finder *finder)
{
	struct object_file *object = finder->module->object;
	const struct pattern *name = &finder->probe->name;
	if (name->glob != NULL)
		return object_each_by_addr(object, 0, add_if_matching, finder);

	int error = object_each_named(object, name->text, add_named, finder);
	if (error < 0 && error != -ENOENT)
		return error;
	return derived_each(object, name, add_if_matching, finder);
}

static bool source_name_matches(void *arg, const char *name)
{
	struct finder *finder = arg;
	int match = name != NULL ? name_match(&finder->probe->name, name) : MATCH_NONE;
	if (match < 0)
		finder->filter_error = match;
	return match > MATCH_NONE;
}

/*
 * DWARF gives a function's name to its clones, its `.part` and even its ifunc resolver. The symbol
 * at the address tells which of these this is.
 */
static int add_body(struct finder *finder, struct candidate candidate)
{
	uint64_t vaddr = candidate.symbol.elf.st_value;
	struct symbol symbol;
	int error = object_symbol_at(finder->module->object, vaddr, &symbol);
	if (error < 0)
		return error == -ENOENT ? candidates_add(finder->candidates, candidate) : error;

	enum suffix_kind suffix = suffix_kind(symbol.name, NULL);
	if (symbol.elf.st_value != vaddr || suffix == SUFFIX_COLD || suffix == SUFFIX_TAIL ||
	    GELF_ST_TYPE(symbol.elf.st_info) == STT_GNU_IFUNC)
		return 0;
	candidate.kind = suffix == SUFFIX_CLONE ? PROC_SITE_CLONE : PROC_SITE_FUNCTION;
	return candidates_add(finder->candidates, candidate);
}

/*
 * glibc's loader inlines wrappers with these names. They call the real functions, so a site in them
 * would count the call twice.
 */
static bool is_loader_wrapper(const struct module *module, const char *name)
{
	static const char *const wrappers[] = { "malloc", "calloc", "realloc", "free" };
	const char *soname = module->info.soname;
	if (soname == NULL ||
	    !(text_starts_with(soname, "ld-linux") || text_starts_with(soname, "ld64.so")))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(wrappers); i++)
		if (strcmp(name, wrappers[i]) == 0)
			return true;
	return false;
}

/* Inlined code that was optimized away can leave an entry just past its caller's end. */
static int add_inlined(struct finder *finder, struct candidate candidate)
{
	if (is_loader_wrapper(finder->module, candidate.symbol.name))
		return 0;

	struct object_file *object = finder->module->object;
	uint64_t vaddr = candidate.symbol.elf.st_value;
	struct symbol caller;
	int error = object_symbol_at(object, vaddr, &caller);
	if (error == -ENOENT)
		error = frames_function_at(object, vaddr, &caller.elf.st_value,
					   &caller.elf.st_size);
	if (error < 0)
		return error == -ENOENT ? 0 : error;
	candidate.kind = PROC_SITE_INLINE;
	return candidates_add(finder->candidates, candidate);
}

/* Only the qualified name may match, or `open` would mean the `open` of every class. */
static int add_source_function(void *arg, const struct source_function *function)
{
	struct finder *finder = arg;
	bool by_source_name = source_name_matches(finder, function->qualified);
	if (!by_source_name && !source_name_matches(finder, function->linkage))
		return 0;

	bool mangled = function->linkage != NULL && demangle_applies(function->linkage);
	const char *name = by_source_name && !mangled ? function->qualified : function->linkage;
	struct candidate candidate = { .module = finder->module,
				       .symbol = synthetic_symbol(name, function->entry_vaddr) };
	return function->inlined ? add_inlined(finder, candidate) : add_body(finder, candidate);
}

/*
 * DWARF is not searched for a probe with a version, since only symbols have versions. Nor is it for
 * `*`, which means the functions that can be called and not every inlined call.
 */
static int find_source_functions(struct finder *finder)
{
	if (finder->probe->version.text != NULL || pattern_matches_all(&finder->probe->name))
		return 0;
	int error = space_source_functions(finder->candidates->view->space, finder->module,
					   source_name_matches, add_source_function, finder);
	return error < 0 ? error : finder->filter_error;
}

/* A call passes the function's entry before its `.part`, so parts are used only if no entry is. */
static int add_parts(struct finder *finder)
{
	VECTOR_FOR(part, &finder->parts) {
		int error = add_named(finder, part);
		if (error < 0)
			return error;
	}
	return 0;
}

int find_functions(struct candidates *candidates, const struct probe *probe, struct module *module)
{
	struct finder finder = { .candidates = candidates, .probe = probe, .module = module };
	size_t before = candidates->all.count;
	int error = find_symbols(&finder);
	if (error == 0)
		error = find_source_functions(&finder);
	if (error == 0 && candidates->all.count == before)
		error = add_parts(&finder);
	free(finder.parts.items);
	return error;
}

static int stub_matches(const struct probe *probe, const struct plt_stub *stub)
{
	if (stub->lazy_entry || !pattern_may_match(&probe->name, stub->name))
		return MATCH_NONE;
	AUTO_FREE char *callee = strndup(stub->name, strlen(stub->name) - strlen("@plt"));
	return callee != NULL ? name_match(&probe->name, callee) : fail_memory();
}

int find_plt_stubs(struct candidates *candidates, const struct probe *probe, struct module *module)
{
	const struct plt_stub *stubs;
	size_t count;
	int result = plt_stubs(module->object, &stubs, &count);
	for (size_t i = 0; result >= 0 && i < count; i++) {
		result = stub_matches(probe, &stubs[i]);
		if (result > MATCH_NONE)
			result = candidates_add(
				candidates,
				(struct candidate){
					.module = module,
					.symbol = synthetic_symbol(stubs[i].name, stubs[i].vaddr),
					.kind = PROC_SITE_PLT,
				});
	}
	return MIN(result, 0);
}

int find_usdt_notes(struct candidates *candidates, const struct probe *probe, struct module *module)
{
	const struct usdt_note *notes;
	size_t count;
	int error = usdt_notes(module->object, &notes, &count);
	for (size_t i = 0; error == 0 && i < count; i++) {
		const struct usdt_note *note = &notes[i];
		if (pattern_matches(&probe->provider, note->provider) &&
		    pattern_matches(&probe->name, note->name))
			error = candidates_add(candidates, (struct candidate){
								   .module = module,
								   .symbol = synthetic_symbol(
									   note->name, note->vaddr),
								   .note = note,
								   .kind = PROC_SITE_USDT,
							   });
	}
	return error;
}
