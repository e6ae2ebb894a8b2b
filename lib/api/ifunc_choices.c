/* SPDX-License-Identifier: BSD-2-Clause */
#include "api/ifunc_choices.h"

#include "object/function_extents.h"
#include "probe/ifunc.h"

struct ifunc_choice {
	struct ifunc_choice *next; /* an older one */
	struct module *module;	   /* it holds this */
	uint64_t resolver_vaddr;
	uint64_t addr;
	uint64_t size;
};

/* The indirect ones among some definitions, and a candidate for each, in the same order. */
struct pending {
	VECTOR(struct definition *) definitions;
	struct candidates candidates;
};

static void pending_deinit(struct pending *pending)
{
	free(pending->definitions.items);
	candidates_deinit(&pending->candidates);
}

void ifunc_choices_destroy(struct ifunc_choice *choices)
{
	for (struct ifunc_choice *next; choices != NULL; choices = next) {
		next = choices->next;
		module_release(choices->module);
		free(choices);
	}
}

void ifunc_choices_drop_unloaded(struct proc_handle *handle)
{
	SCOPED_VIEW(view, handle->space);
	struct ifunc_choice *kept = handle->ifunc_choices;
	for (struct ifunc_choice **place = &kept, *choice; (choice = *place) != NULL;) {
		uint64_t resolver_addr = choice->module->info.bias + choice->resolver_vaddr;
		if (layout_module_at(view.layout, resolver_addr) == choice->module) {
			place = &choice->next;
		} else {
			*place = TAKE(choice->next);
			ifunc_choices_destroy(choice);
		}
	}
	handle->ifunc_choices = kept;
}

static const struct ifunc_choice *find_saved(struct proc_handle *handle,
					     const struct definition *definition)
{
	const struct ifunc_choice *choice = handle->ifunc_choices;
	while (choice != NULL && (choice->module != definition->module ||
				  choice->resolver_vaddr != definition->symbol.elf.st_value))
		choice = choice->next;
	return choice;
}

static int save_choice(struct proc_handle *handle, const struct definition *definition,
		       uint64_t addr, uint64_t size)
{
	const struct ifunc_choice *known = find_saved(handle, definition);
	if (known != NULL && known->addr == addr && known->size == size)
		return 0;

	struct ifunc_choice *choice = malloc(sizeof(*choice));
	if (choice == NULL)
		return fail_memory();
	*choice = (struct ifunc_choice){ .module = module_hold(definition->module),
					 .resolver_vaddr = definition->symbol.elf.st_value,
					 .addr = addr,
					 .size = size };
	while (!atomic_compare_exchange_weak(&handle->ifunc_choices, &choice->next, choice))
		continue;
	return 0;
}

static void make_direct(struct symbol *symbol, uint64_t addr, uint64_t size)
{
	symbol->elf.st_info =
		(unsigned char)GELF_ST_INFO(GELF_ST_BIND(symbol->elf.st_info), STT_FUNC);
	symbol->elf.st_value = addr;
	symbol->elf.st_size = size;
	symbol->unbiased = true;
}

/*
 * An implementation is usually local, so in a stripped library only its unwind data has its size.
 */
static int function_size(struct object_file *object, uint64_t vaddr, uint64_t *size)
{
	struct symbol symbol;
	int error = object_symbol_at(object, vaddr, &symbol);
	if (error_is_shortage(error))
		return error;
	*size = error == 0 ? symbol.elf.st_value + symbol.elf.st_size - vaddr : 0;
	if (*size != 0)
		return 0;

	uint64_t start_vaddr;
	uint64_t length;
	error = frames_function_at(object, vaddr, &start_vaddr, &length);
	if (error == 0)
		*size = start_vaddr + length - vaddr;
	return error_is_shortage(error) ? error : 0;
}

static int apply_candidate(struct proc_handle *handle, struct definition *definition,
			   const struct candidate *candidate)
{
	uint64_t addr = candidate->module->info.bias + candidate->symbol.elf.st_value;
	uint64_t size;
	int error = function_size(candidate->module->object, candidate->symbol.elf.st_value, &size);
	if (error == 0)
		error = save_choice(handle, definition, addr, size);
	if (error == 0)
		make_direct(&definition->symbol, addr, size);
	return error;
}

/* While the process lives, an old choice proves nothing: the library may have been loaded again. */
static void apply_saved(struct proc_handle *handle, struct definition *definition)
{
	const struct ifunc_choice *choice = find_saved(handle, definition);
	if (choice != NULL && target_has_exited(handle->target))
		make_direct(&definition->symbol, choice->addr, choice->size);
}

static int add_pending(struct pending *pending, struct definition *definition)
{
	/* The slots of a module that has been unloaded are someone else's memory now. */
	uint64_t resolver_addr = module_symbol_addr(definition->module, &definition->symbol);
	if (layout_module_at(pending->candidates.view->layout, resolver_addr) != definition->module)
		return 0;

	int error = candidates_add(&pending->candidates,
				   (struct candidate){ .module = definition->module,
						       .symbol = definition->symbol,
						       .kind = PROC_SITE_UNRESOLVED });
	bool was_added = pending->candidates.all.count > pending->definitions.count;
	return error == 0 && was_added ? VECTOR_PUSH(&pending->definitions, definition) : error;
}

int ifunc_choices_apply(struct proc_handle *handle, const struct view *view,
			struct definition *definitions, size_t count)
{
	CLEANUP(pending_deinit) struct pending pending = { .candidates.view = view };
	int error = 0;
	for (size_t i = 0; error == 0 && i < count; i++) {
		if (is_indirect(&definitions[i].symbol))
			error = add_pending(&pending, &definitions[i]);
	}
	if (error == 0)
		error = ifunc_resolve(&pending.candidates);

	for (size_t i = 0; error == 0 && i < pending.definitions.count; i++) {
		const struct candidate *candidate = &pending.candidates.all.items[i];
		if (candidate->kind == PROC_SITE_IFUNC)
			error = apply_candidate(handle, pending.definitions.items[i], candidate);
		else
			apply_saved(handle, pending.definitions.items[i]);
	}
	return error;
}
