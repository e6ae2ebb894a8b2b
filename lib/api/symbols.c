/* SPDX-License-Identifier: BSD-2-Clause */
/* Single lookups of symbols, by address and by name. */
#include <limits.h>

#include "api/api.h"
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

static int generated_symbol(const struct view *view, uint64_t addr, char *name, size_t size,
			    GElf_Sym *sym)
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
	return 0;
}

EXPORT int proc_addr2sym(struct proc_handle *handle, uintptr_t addr, char *name, size_t size,
			 GElf_Sym *sym)
{
	if (handle == NULL || (name == NULL && size != 0))
		return api_result(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	int error = view_module_at(&view, addr, &module);
	if (UNLIKELY(error < 0))
		return error == -ENOENT ? generated_symbol(&view, addr, name, size, sym)
					: api_result(error);

	GElf_Sym unwanted;
	sym = sym != NULL ? sym : &unwanted;
	error = module->object != NULL
			? object_name_at(module->object, addr - module->info.bias, name, size, sym)
			: -ENOENT;
	if (UNLIKELY(error != 0))
		return no_symbol(module, error, "no symbol covers that address");
	sym->st_value += module->info.bias;
	return 0;
}

/* The symbol's name does not outlast the call. */
static int find_in_snapshot(struct space *space, const struct module *module, const char *name,
			    struct symbol *symbol)
{
	AUTO_OBJECT struct object *object = NULL;
	int error = space_hold_object(space, module, &object);
	return error < 0 ? error : object_symbol_named(object, name, symbol);
}

/* libctf takes any index for one in .dynsym, and would answer with another symbol's type. */
static unsigned index_for_types(const struct module *module, const struct symbol *symbol)
{
	bool misleads = !symbol->dynamic && module->object != NULL &&
			object_types_image(module->object) != NULL;
	return misleads ? UINT_MAX : symbol->row;
}

EXPORT int proc_name2sym(struct proc_handle *handle, const char *object, const char *name,
			 GElf_Sym *sym, prsyminfo_t *info)
{
	if (handle == NULL || object == NULL || name == NULL)
		return api_result(fail_null());

	SCOPED_VIEW(view, handle->space);
	struct module *module;
	int error = view_any_module_named(&view, object, &module);
	if (error < 0)
		return api_result(error);

	struct symbol symbol;
	error = LIKELY(module->object != NULL)
			? object_symbol_named(module->object, name, &symbol)
			: find_in_snapshot(handle->space, module, name, &symbol);
	if (error < 0)
		return no_symbol(module, error, "the object defines no symbol of that name");

	if (sym != NULL)
		*sym = module_sym(module, &symbol);
	if (info != NULL)
		*info = (prsyminfo_t){ .prs_lmid = module->info.lmid,
				       .prs_id = index_for_types(module, &symbol) };
	return 0;
}
