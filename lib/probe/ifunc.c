/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/ifunc.h"

#include "base/error.h"
#include "object/plt.h"
#include "probe/binding.h"

enum {
	ALL_RESOLVED = 1
};

/* The search for the implementations that one module's resolvers chose. */
struct choice_search {
	struct candidates *candidates;
	struct module *owner;
	VECTOR(struct candidate *) unresolved;
	struct binding binding; /* of the module whose slots are being read */
};

static bool is_unresolved(const struct choice_search *search, uint64_t resolver_vaddr)
{
	VECTOR_FOR(candidate, &search->unresolved)
		if ((*candidate)->symbol.elf.st_value == resolver_vaddr)
			return true;
	return false;
}

static int take_choice(struct choice_search *search, struct slot_target choice,
		       uint64_t resolver_vaddr)
{
	if (choice.module == search->owner && choice.vaddr == resolver_vaddr)
		return 0;

	/*
	 * If a non-PIE program takes a function's address, slots point to the program's PLT stub.
	 */
	const struct plt_stub *stub;
	int error = plt_stub_at(choice.module->object, choice.vaddr, &stub);
	if (error != -ENOENT)
		return error_is_shortage(error) ? error : 0;

	for (size_t i = search->unresolved.count; i-- > 0;) {
		struct candidate *candidate = search->unresolved.items[i];
		struct candidate moved = *candidate;
		if (candidate->symbol.elf.st_value != resolver_vaddr ||
		    !candidates_move(search->candidates, &moved, choice.module, choice.vaddr))
			continue;
		if (choice.is_variable) {
			candidate->presumed_addr = choice.module->info.bias + choice.vaddr;
		} else {
			*candidate = moved;
			candidate->kind = PROC_SITE_IFUNC;
			search->unresolved.items[i] =
				search->unresolved.items[--search->unresolved.count];
		}
	}
	return search->unresolved.count == 0 ? ALL_RESOLVED : 0;
}

static int try_own_slot(void *arg, const struct relocation *relocation)
{
	struct choice_search *search = arg;
	if (relocation->kind != RELOCATION_IRELATIVE || !is_unresolved(search, relocation->addend))
		return 0;

	struct slot_target choice;
	int error = binding_read_slot(&search->binding, relocation, &choice);
	if (error != 0)
		return error == -ENOENT ? 0 : error;
	return take_choice(search, choice, relocation->addend);
}

static int stop_at_unresolved(void *arg, const struct symbol *symbol)
{
	return GELF_ST_TYPE(symbol->elf.st_info) == STT_GNU_IFUNC &&
	       is_unresolved(arg, symbol->elf.st_value);
}

/* A slot with the right name may still be bound to another version, or to an interposer. */
static int try_named_slot(void *arg, const struct relocation *relocation)
{
	struct choice_search *search = arg;
	if (relocation->kind == RELOCATION_OTHER || relocation->row == 0)
		return 0;

	const char *name;
	int result = object_dynamic_name(search->binding.from->object, relocation->row, &name);
	if (result == 0)
		result = object_each_named(search->owner->object, name, stop_at_unresolved, search);
	if (result <= 0)
		return error_is_shortage(result) ? result : 0;

	struct slot_target choice;
	struct definition definition;
	result = binding_read_slot(&search->binding, relocation, &choice);
	if (result == 0)
		result = binding_find_definition(&search->binding, relocation, name, &definition);
	if (result != 0 || definition.module != search->owner)
		return error_is_shortage(result) ? result : 0;
	return take_choice(search, choice, definition.symbol.elf.st_value);
}

static int read_slots(struct choice_search *search, struct module *module,
		      relocation_visitor *try_slot)
{
	if (module->object == NULL)
		return 0;
	search->binding = (struct binding){ .view = search->binding.view, .from = module };
	int result = relocations_each(object_image(module->object), try_slot, search);
	binding_deinit(&search->binding);
	return result >= 0 || error_is_shortage(result) ? result : 0;
}

static int search_all_slots(struct choice_search *search)
{
	int result = read_slots(search, search->owner, try_own_slot);
	const struct layout *layout = search->binding.view->layout;
	for (size_t i = 0; result == 0 && i < layout->modules.count; i++)
		result = read_slots(search, layout->modules.items[i], try_named_slot);
	return MIN(result, 0);
}

static int resolve_module(struct candidates *candidates, struct module *owner)
{
	struct choice_search search = { .candidates = candidates,
					.owner = owner,
					.binding.view = candidates->view };
	int error = 0;
	VECTOR_FOR(candidate, &candidates->all)
		if (error == 0 && candidate->kind == PROC_SITE_UNRESOLVED &&
		    candidate->module == owner)
			error = VECTOR_PUSH(&search.unresolved, candidate);
	if (error == 0)
		error = search_all_slots(&search);
	free(search.unresolved.items);
	return error;
}

int ifunc_resolve(struct candidates *candidates)
{
	/* The bound slots are in a process's memory, which a file does not have. */
	if (!target_has_memory(space_target(candidates->view->space)))
		return 0;

	struct module *done = NULL;
	VECTOR_FOR(candidate, &candidates->all) {
		if (candidate->kind != PROC_SITE_UNRESOLVED || candidate->module == done)
			continue;
		done = candidate->module;
		int error = resolve_module(candidates, done);
		if (error < 0)
			return error;
	}
	return 0;
}
