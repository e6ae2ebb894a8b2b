/* SPDX-License-Identifier: BSD-2-Clause */
/* Single lookups of symbols, by address and by name. */
#include <limits.h>

#include "api/ifunc_choices.h"
#include "api/object_query.h"
#include "base/text.h"

/* Turns an object's failure into ENOENT, "no symbol", unless it was the host that ran short. */
static int no_symbol(const struct module *module, int error, const char *sentence)
{
	if (error_is_shortage(error))
		return api_result(error);
	if (module->object == NULL && module->info.problem != NULL)
		error_record(0, "%s has no names: %s", module->info.path, module->info.problem);
	else if (error == -ENOENT)
		error_set(sentence);
	return api_errno(-ENOENT);
}

/*
 * libctf takes prs_id for an index into .dynsym. For a symbol from another table it would give a
 * wrong type, so that gets an index that matches nothing.
 */
static prsyminfo_t info_of(const struct module *module, const struct symbol *symbol)
{
	bool misleads = !symbol->dynamic && module->object != NULL &&
			object_types_image(module->object) != NULL;
	return (prsyminfo_t){ .prs_lmid = module->info.lmid,
			      .prs_id = misleads ? UINT_MAX : symbol->row };
}

static int generated_symbol(struct view *view, uint64_t addr, char *name, size_t size,
			    GElf_Sym *sym, prsyminfo_t *info)
{
	struct jit_symbol symbol;
	int error = view_generated_at(view, addr, &symbol);
	if (error == -ENOENT)
		error_set("no object lies at that address");
	if (error < 0)
		return api_result(error);

	text_copy(name, size, symbol.demangled);
	if (sym != NULL)
		*sym = symbol.elf;
	if (info != NULL)
		*info = (prsyminfo_t){ .prs_id = UINT_MAX };
	return 0;
}

static ALWAYS_INLINE int symbol_at(struct proc_handle *handle, uintptr_t addr, char *name,
				   size_t size, GElf_Sym *sym, prsyminfo_t *info)
{
	if (handle == NULL || (name == NULL && size != 0))
		return api_result(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	int error = view_module_at(&view, addr, &module);
	if (UNLIKELY(error < 0))
		return error == -ENOENT ? generated_symbol(&view, addr, name, size, sym, info)
					: api_result(error);

	GElf_Sym unwanted;
	sym = sym != NULL ? sym : &unwanted;
	struct symbol symbol;
	uint64_t vaddr = addr - module->info.bias;
	error = module->object != NULL ? 0 : -ENOENT;
	if (error == 0 && info != NULL)
		error = object_symbol_at(module->object, vaddr, &symbol);
	if (error == 0)
		error = object_name_at(module->object, vaddr, name, size, sym);
	if (UNLIKELY(error != 0))
		return no_symbol(module, error, "no symbol covers that address");

	sym->st_value += module->info.bias;
	if (info != NULL)
		*info = info_of(module, &symbol);
	return 0;
}

EXPORT int proc_addr2sym(struct proc_handle *handle, uintptr_t addr, char *name, size_t size,
			 GElf_Sym *sym)
{
	return symbol_at(handle, addr, name, size, sym, NULL);
}

EXPORT int proc_addr2sym_info(struct proc_handle *handle, uintptr_t addr, char *name, size_t size,
			      GElf_Sym *sym, prsyminfo_t *info)
{
	return symbol_at(handle, addr, name, size, sym, info);
}

/*
 * Looks in a module that has no object of its own: a perf map. `symbol->name` dangles afterwards.
 */
static int find_in_snapshot(struct space *space, const struct module *module, const char *name,
			    struct symbol *symbol)
{
	AUTO_OBJECT struct object_file *object = NULL;
	int error = space_hold_object(space, module, &object);
	return error < 0 ? error : object_symbol_named(object, name, symbol);
}

/* Which definition PROC_EVERY_OBJECT prefers; the lowest rank wins. */
enum definition_rank {
	DEFINED_PLAINLY,
	DEFINED_OBSOLETE,
	DEFINED_IN_VDSO, /* the loader lists it before libc, but binds nothing to it */
	DEFINED_LOCALLY,
	NOT_DEFINED
};

static enum definition_rank rank_of(const struct definition *definition)
{
	if (GELF_ST_BIND(definition->symbol.elf.st_info) == STB_LOCAL)
		return DEFINED_LOCALLY;
	if (strcmp(definition->module->info.path, VDSO_PATH) == 0)
		return DEFINED_IN_VDSO;
	return definition->symbol.obsolete ? DEFINED_OBSOLETE : DEFINED_PLAINLY;
}

static int search_layout(const struct layout *layout, uint64_t lmid, const char *name,
			 struct definition *best)
{
	enum definition_rank best_rank = NOT_DEFINED;
	for (size_t i = 0; i < layout->modules.count && best_rank != DEFINED_PLAINLY; i++) {
		struct definition found = { .module = layout->modules.items[i] };
		if (found.module->object == NULL ||
		    !layout_namespace_has(layout, lmid, found.module))
			continue;
		int error = object_symbol_named(found.module->object, name, &found.symbol);
		if (error_ends_search(error))
			return error;
		if (error == 0 && rank_of(&found) < best_rank) {
			*best = found;
			best_rank = rank_of(&found);
		}
	}
	return best_rank != NOT_DEFINED ? 0 : -ENOENT;
}

/* From here on, the functions return what proc_name2sym() does. */
static int find_in_every_object(struct view *view, uint64_t lmid, const char *name,
				struct definition *found)
{
	int error = search_layout(view->layout, lmid, name, found);
	if (error == -ENOENT) {
		error = view_refresh_for_objects(view);
		if (error == 0)
			error = search_layout(view->layout, lmid, name, found);
	}
	if (error == -ENOENT)
		return api_errno(fail(ENOENT, "no object defines a symbol of that name"));
	return api_result(error);
}

static ALWAYS_INLINE int find_definition(struct view *view, const struct object_query *query,
					 const char *name, struct definition *found)
{
	int error = object_query_find_any(query, view, &found->module);
	if (error < 0)
		return api_result(error);
	if (UNLIKELY(query->name == PROC_EVERY_OBJECT))
		return find_in_every_object(view, query->lmid, name, found);

	const struct module *module = found->module;
	error = LIKELY(module->object != NULL)
			? object_symbol_named(module->object, name, &found->symbol)
			: find_in_snapshot(view->space, module, name, &found->symbol);
	return error < 0 ? no_symbol(module, error, "the object defines no symbol of that name")
			 : 0;
}

int api_find_definition(struct view *view, const struct object_query *query, const char *name,
			struct definition *found)
{
	return find_definition(view, query, name, found);
}

/* The only GOT slot that shows the chosen implementation may be in a newly loaded library. */
static int follow_ifunc(struct proc_handle *handle, struct view *view, struct definition *found)
{
	int error = ifunc_choices_apply(handle, view, found, 1);
	if (error == 0 && is_indirect(&found->symbol)) {
		error = view_refresh_for_objects(view);
		if (error == 0)
			error = ifunc_choices_apply(handle, view, found, 1);
	}
	if (error == 0 && is_indirect(&found->symbol))
		return api_errno(fail(ENOENT, "the function is indirect, and no reference to it "
					      "has been bound to an implementation yet"));
	return api_result(error);
}

static ALWAYS_INLINE int symbol_named(struct proc_handle *handle, const struct object_query *query,
				      const char *name, GElf_Sym *sym, prsyminfo_t *info)
{
	if (handle == NULL || query->name == NULL || name == NULL)
		return api_result(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct definition found;
	int result = find_definition(&view, query, name, &found);
	if (result == 0 && query->follows_ifuncs && is_indirect(&found.symbol))
		result = follow_ifunc(handle, &view, &found);
	if (result != 0)
		return result;

	if (sym != NULL)
		*sym = module_sym(found.module, &found.symbol);
	if (info != NULL)
		*info = info_of(found.module, &found.symbol);
	return 0;
}

EXPORT int proc_name2sym(struct proc_handle *handle, const char *object, const char *name,
			 GElf_Sym *sym, prsyminfo_t *info)
{
	return symbol_named(handle, PLAIN_QUERY(object), name, sym, info);
}

EXPORT int proc_name2sym_opts(struct proc_handle *handle, const char *object, const char *name,
			      const struct proc_lookup_options *options, GElf_Sym *sym,
			      prsyminfo_t *info)
{
	struct object_query query;
	int error = object_query_init(&query, object, options);
	return error < 0 ? api_result(error) : symbol_named(handle, &query, name, sym, info);
}
