/* SPDX-License-Identifier: BSD-2-Clause */
#include "probe/ifunc.h"

#include "base/error.h"
#include "object/plt.h"
#include "probe/binding.h"

enum {
	ALL_RESOLVED = 1
};

/* The search for the choices of one module's resolvers. */
struct choice_search {
	struct hits *hits;
	struct module *owner;
	VECTOR(struct hit *) open;
	struct binder binder; /* of the module whose slots are being read */
};

static bool is_open(const struct choice_search *search, uint64_t resolver_vaddr)
{
	VECTOR_FOR(hit, &search->open)
		if ((*hit)->symbol.elf.st_value == resolver_vaddr)
			return true;
	return false;
}

static int take_choice(struct choice_search *search, struct slot_target choice,
		       uint64_t resolver_vaddr)
{
	if (choice.module == search->owner && choice.vaddr == resolver_vaddr)
		return 0;

	/* Once a program that is not PIE takes a function's address, its own stub stands for it. */
	const struct plt_stub *stub;
	int error = plt_stub_at(choice.module->object, choice.vaddr, &stub);
	if (error != -ENOENT)
		return error_is_shortage(error) ? error : 0;

	for (size_t i = search->open.count; i-- > 0;) {
		struct hit *hit = search->open.items[i];
		struct hit moved = *hit;
		if (hit->symbol.elf.st_value != resolver_vaddr ||
		    !hits_move(search->hits, &moved, choice.module, choice.vaddr))
			continue;
		if (choice.is_variable) {
			hit->presumed_addr = choice.module->info.bias + choice.vaddr;
		} else {
			*hit = moved;
			hit->kind = PROC_SITE_IFUNC;
			search->open.items[i] = search->open.items[--search->open.count];
		}
	}
	return search->open.count == 0 ? ALL_RESOLVED : 0;
}

static int try_own_slot(void *arg, const struct relocation *relocation)
{
	struct choice_search *search = arg;
	if (relocation->kind != RELOCATION_IRELATIVE || !is_open(search, relocation->addend))
		return 0;

	struct slot_target choice;
	int error = binder_read_slot(&search->binder, relocation, &choice);
	if (error != 0)
		return error == -ENOENT ? 0 : error;
	return take_choice(search, choice, relocation->addend);
}

static int stop_at_open_resolver(void *arg, const struct symbol *symbol)
{
	return GELF_ST_TYPE(symbol->elf.st_info) == STT_GNU_IFUNC &&
	       is_open(arg, symbol->elf.st_value);
}

/* A slot with the right name may still be bound to another version, or to an interposer. */
static int try_named_slot(void *arg, const struct relocation *relocation)
{
	struct choice_search *search = arg;
	if (relocation->kind == RELOCATION_OTHER || relocation->row == 0)
		return 0;

	const char *name;
	int result = object_dynamic_name(search->binder.from->object, relocation->row, &name);
	if (result == 0)
		result = object_each_named(search->owner->object, name, stop_at_open_resolver,
					   search);
	if (result <= 0)
		return error_is_shortage(result) ? result : 0;

	struct slot_target choice;
	struct definition definition;
	result = binder_read_slot(&search->binder, relocation, &choice);
	if (result == 0)
		result = binder_follow(&search->binder, relocation, name, &definition);
	if (result != 0 || definition.module != search->owner)
		return error_is_shortage(result) ? result : 0;
	return take_choice(search, choice, definition.symbol.elf.st_value);
}

static int read_slots(struct choice_search *search, struct module *module,
		      relocation_visitor *try_slot)
{
	if (module->object == NULL)
		return 0;
	search->binder = (struct binder){ .view = search->binder.view, .from = module };
	int result = relocations_each(object_image(module->object), try_slot, search);
	binder_deinit(&search->binder);
	return result >= 0 || error_is_shortage(result) ? result : 0;
}

static int pursue(struct choice_search *search)
{
	int result = read_slots(search, search->owner, try_own_slot);
	const struct layout *layout = search->binder.view->layout;
	for (size_t i = 0; result == 0 && i < layout->modules.count; i++)
		result = read_slots(search, layout->modules.items[i], try_named_slot);
	return MIN(result, 0);
}

static int resolve_module(struct hits *hits, struct module *owner)
{
	struct choice_search search = { .hits = hits, .owner = owner, .binder.view = hits->view };
	int error = 0;
	VECTOR_FOR(hit, &hits->all)
		if (error == 0 && hit->kind == PROC_SITE_UNRESOLVED && hit->module == owner)
			error = VECTOR_PUSH(&search.open, hit);
	if (error == 0)
		error = pursue(&search);
	free(search.open.items);
	return error;
}

int ifunc_resolve(struct hits *hits)
{
	/* The choices lie in memory, which a file that is not run lacks. */
	if (!target_has_memory(space_target(hits->view->space)))
		return 0;

	struct module *done = NULL;
	VECTOR_FOR(hit, &hits->all) {
		if (hit->kind != PROC_SITE_UNRESOLVED || hit->module == done)
			continue;
		done = hit->module;
		int error = resolve_module(hits, done);
		if (error < 0)
			return error;
	}
	return 0;
}
