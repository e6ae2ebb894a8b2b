/* SPDX-License-Identifier: BSD-2-Clause */
/* The walks over an object's symbols. */
#include "api/ifunc_choices.h"
#include "api/object_query.h"

/*
 * A client's callback may return a negative value, so that is kept in `result`, apart from our
 * errors.
 */
struct symbol_walk {
	struct module *module;
	struct object_file *object;
	void *arg;
	int result;

	proc_sym_f *visit_masked;
	bool dynamic; /* take the symbols of .dynsym */
	bool others;  /* take those of the other tables */
	int mask;
	bool gathers; /* the index's order will not do, so the symbols are sorted first */
	VECTOR(struct definition) gathered;

	proc_symbol_f *visit;
};

static void walk_deinit(struct symbol_walk *walk)
{
	free(walk->gathered.items);
	object_release(walk->object);
}

static int finish(const struct symbol_walk *walk, int status)
{
	return status < 0 ? api_result(status) : walk->result;
}

/* A perf map has rows without a name, for code that was overwritten. */
static bool is_placeholder(const struct symbol *symbol)
{
	return symbol->name[0] == '\0' && GELF_ST_TYPE(symbol->elf.st_info) == STT_FUNC;
}

static int binding_bit(const GElf_Sym *sym)
{
	unsigned binding = GELF_ST_BIND(sym->st_info);
	if (binding == STB_LOCAL)
		return BIND_LOCAL;
	return binding == STB_WEAK ? BIND_WEAK : BIND_GLOBAL;
}

static int type_bit(const GElf_Sym *sym)
{
	switch (GELF_ST_TYPE(sym->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
		return TYPE_FUNC;
	case STT_OBJECT:
	case STT_COMMON:
	case STT_TLS:
		return TYPE_OBJECT;
	case STT_SECTION:
		return TYPE_SECTION;
	case STT_FILE:
		return TYPE_FILE;
	default:
		return TYPE_NOTYPE;
	}
}

static int report(struct symbol_walk *walk, const struct module *module,
		  const struct symbol *symbol)
{
	GElf_Sym sym = module_sym(module, symbol);
	walk->result = walk->visit_masked(walk->arg, &sym, symbol->name);
	return walk->result != 0;
}

static int visit_if_masked(void *arg, const struct symbol *symbol)
{
	struct symbol_walk *walk = arg;
	if (is_placeholder(symbol) ||
	    !((walk->dynamic && symbol->dynamic) || (walk->others && symbol->in_other_table)) ||
	    !(walk->mask & binding_bit(&symbol->elf)) || !(walk->mask & type_bit(&symbol->elf)))
		return 0;
	if (walk->gathers)
		return VECTOR_PUSH(&walk->gathered, (struct definition){ walk->module, *symbol });
	return report(walk, walk->module, symbol);
}

/* PR_SYMTAB means every name, and MiniDebugInfo has only those that .dynsym lacks. */
static bool choose_tables(const struct object_file *object, int table, struct symbol_walk *walk)
{
	bool has_full = object_has_table(object, TABLE_FULL);
	walk->others = table == PR_SYMTAB;
	walk->dynamic = !walk->others || !has_full;
	return walk->others ? has_full || object_has_table(object, TABLE_EXTRA)
			    : object_has_table(object, TABLE_DYNAMIC);
}

static const char *table_name(int table)
{
	return table == PR_DYNSYM ? ".dynsym" : ".symtab";
}

static int walk_module(struct symbol_walk *walk, struct space *space, struct module *module,
		       int table)
{
	object_release(TAKE(walk->object));
	walk->module = module;
	int error = space_hold_object(space, module, &walk->object);
	if (error < 0)
		return error;
	if (!choose_tables(walk->object, table, walk))
		return fail(ENOENT, "%s has no %s", module->info.path, table_name(table));
	return object_each_by_addr(walk->object, module->info.bias, visit_if_masked, walk);
}

/* One object that lacks the table, or is damaged, does not hide the symbols of the others. */
static int walk_namespace(struct symbol_walk *walk, const struct view *view, uint64_t lmid,
			  int table)
{
	bool has_table = false;
	VECTOR_FOR(module, &view->layout->modules) {
		if (!layout_namespace_has(view->layout, lmid, *module))
			continue;
		int error = walk_module(walk, view->space, *module, table);
		if (error_ends_search(error))
			return error;
		has_table |= error == 0;
	}
	return has_table ? 0 : fail(ENOENT, "no object has a %s", table_name(table));
}

static int compare_places(const void *left, const void *right)
{
	const struct definition *a = left;
	const struct definition *b = right;
	int order = COMPARE(module_symbol_addr(a->module, &a->symbol),
			    module_symbol_addr(b->module, &b->symbol));
	return order != 0 ? order : symbol_compare_aliases(&a->symbol, &b->symbol);
}

static void report_gathered(struct symbol_walk *walk, const struct object_query *query)
{
	VECTOR_SORT(&walk->gathered, compare_places);
	VECTOR_FOR(found, &walk->gathered) {
		bool has_no_choice = query->follows_ifuncs && is_indirect(&found->symbol);
		if (!has_no_choice && report(walk, found->module, &found->symbol) != 0)
			break;
	}
}

static int walk_query(struct symbol_walk *walk, struct proc_handle *handle,
		      const struct object_query *query, int table)
{
	bool every = query->name == PROC_EVERY_OBJECT;
	walk->gathers = every || query->follows_ifuncs;

	/*
	 * A read-only handle is not told of a dlopen(), and a new library may have symbols or ifunc
	 * choices.
	 */
	SCOPED_VIEW(view, handle->space);
	int status = walk->gathers && handle->control == NULL ? view_refresh_for_objects(&view) : 0;

	struct module *module;
	if (status == 0)
		status = object_query_find_any(query, &view, &module);
	if (status == 0)
		status = every ? walk_namespace(walk, &view, query->lmid, table)
			       : walk_module(walk, handle->space, module, table);
	if (status == 0 && query->follows_ifuncs)
		status = ifunc_choices_apply(handle, &view, walk->gathered.items,
					     walk->gathered.count);
	if (status == 0)
		report_gathered(walk, query);
	return status;
}

EXPORT int proc_iter_symbyaddr_opts(struct proc_handle *handle, const char *object, int table,
				    int mask, const struct proc_lookup_options *options,
				    proc_sym_f *visit, void *arg)
{
	if (handle == NULL || object == NULL || visit == NULL)
		return api_result(fail_null());
	if (table != PR_SYMTAB && table != PR_DYNSYM)
		return api_result(
			fail(EINVAL, "table %d is neither PR_SYMTAB nor PR_DYNSYM", table));
	struct object_query query;
	int error = object_query_init(&query, object, options);
	if (error < 0)
		return api_result(error);

	CLEANUP(walk_deinit)
	struct symbol_walk walk = { .arg = arg, .visit_masked = visit, .mask = mask };
	return finish(&walk, walk_query(&walk, handle, &query, table));
}

EXPORT int proc_iter_symbyaddr(struct proc_handle *handle, const char *object, int table, int mask,
			       proc_sym_f *visit, void *arg)
{
	return proc_iter_symbyaddr_opts(handle, object, table, mask, NULL, visit, arg);
}

static int visit_described(void *arg, const struct symbol *symbol)
{
	struct symbol_walk *walk = arg;
	if (is_placeholder(symbol))
		return 0;

	struct proc_symbol described = { .name = symbol->name,
					 .obsolete = symbol->obsolete,
					 .sym = module_sym(walk->module, symbol) };
	int error = object_symbol_version(walk->object, symbol, &described.version);
	if (error < 0)
		return error;

	walk->result = walk->visit(walk->arg, &described);
	return walk->result != 0;
}

EXPORT int proc_visit_symbols(struct proc_handle *handle, const struct proc_object *info,
			      enum proc_order order, proc_symbol_f *visit, void *arg)
{
	if (handle == NULL || info == NULL || visit == NULL)
		return api_result(fail_null());
	if (order != PROC_AS_STORED && order != PROC_BY_ADDR)
		return api_result(fail(EINVAL, "%d is no order of symbols", (int)order));

	AUTO_OBJECT struct object_file *object = NULL;
	int error = space_hold_object(handle->space, module_from_proc_object(info), &object);
	if (error < 0)
		return api_result(error);

	struct symbol_walk walk = { .module = module_from_proc_object(info),
				    .object = object,
				    .arg = arg,
				    .visit = visit };
	if (order == PROC_AS_STORED)
		return finish(&walk, object_each_stored(object, visit_described, &walk));
	return finish(&walk, object_each_by_addr(object, info->bias, visit_described, &walk));
}
