/* SPDX-License-Identifier: BSD-2-Clause */
/* The walks over an object's symbols. */
#include "api/api.h"

/* A client's result may be negative, so it travels apart from the walk's own errors. */
struct walk {
	const struct module *module;
	struct object *object;
	void *arg;
	int result;

	proc_sym_f *visit_masked;
	bool dynamic; /* take the symbols of .dynsym */
	bool others;  /* take those of the other tables */
	int mask;

	proc_symbol_f *visit;
};

static int finish(const struct walk *walk, int status)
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

static int visit_if_masked(void *arg, const struct symbol *symbol)
{
	struct walk *walk = arg;
	if (is_placeholder(symbol) ||
	    !((walk->dynamic && symbol->dynamic) || (walk->others && symbol->full)) ||
	    !(walk->mask & binding_bit(&symbol->elf)) || !(walk->mask & type_bit(&symbol->elf)))
		return 0;

	GElf_Sym sym = module_sym(walk->module, symbol);
	walk->result = walk->visit_masked(walk->arg, &sym, symbol->name);
	return walk->result != 0;
}

/* PR_SYMTAB means every name, and MiniDebugInfo has only those that .dynsym lacks. */
static bool choose_tables(const struct object *object, int table, struct walk *walk)
{
	bool has_full = object_has_table(object, TABLE_FULL);
	walk->others = table == PR_SYMTAB;
	walk->dynamic = !walk->others || !has_full;
	return walk->others ? has_full || object_has_table(object, TABLE_EXTRA)
			    : object_has_table(object, TABLE_DYNAMIC);
}

EXPORT int proc_iter_symbyaddr(struct proc_handle *handle, const char *object, int table, int mask,
			       proc_sym_f *visit, void *arg)
{
	if (handle == NULL || object == NULL || visit == NULL)
		return api_result(fail_null());
	if (table != PR_SYMTAB && table != PR_DYNSYM)
		return api_result(
			fail(EINVAL, "table %d is neither PR_SYMTAB nor PR_DYNSYM", table));

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	AUTO_OBJECT struct object *held = NULL;
	int error = view_any_module_named(&view, object, &module);
	if (error == 0)
		error = space_hold_object(handle->space, module, &held);
	if (error < 0)
		return api_result(error);

	struct walk walk = { .module = module, .arg = arg, .visit_masked = visit, .mask = mask };
	if (!choose_tables(held, table, &walk))
		return api_result(fail(ENOENT, "%s has no %s", module->info.path,
				       table == PR_DYNSYM ? ".dynsym" : ".symtab"));
	return finish(&walk, object_each_by_addr(held, module->info.bias, visit_if_masked, &walk));
}

static int visit_described(void *arg, const struct symbol *symbol)
{
	struct walk *walk = arg;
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

	AUTO_OBJECT struct object *object = NULL;
	int error = space_hold_object(handle->space, module_of(info), &object);
	if (error < 0)
		return api_result(error);

	struct walk walk = {
		.module = module_of(info), .object = object, .arg = arg, .visit = visit
	};
	if (order == PROC_AS_STORED)
		return finish(&walk, object_each_stored(object, visit_described, &walk));
	return finish(&walk, object_each_by_addr(object, info->bias, visit_described, &walk));
}
