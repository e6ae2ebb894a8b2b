/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/symbolize.h"

#include "base/error.h"
#include "elf/offsets.h"
#include "object/function_extents.h"
#include "object/plt.h"

struct group {
	const struct proc_addr *addrs;
	size_t count;
	struct module *modules[OBJECT_BATCH]; /* NULL once that location is filled */
	struct proc_location *locations;
};

/* A return address lies after its call, so the byte before it is the one to look up. */
static uint64_t lookup_addr(struct proc_addr addr)
{
	return addr.addr - (addr.is_return && addr.addr != 0);
}

static void set_range(struct proc_location *location, uint64_t addr, uint64_t start, uint64_t size)
{
	location->start = start;
	location->size = size;
	location->offset = addr - start;
}

static void set_name(struct proc_location *location, const char *name, const char *demangled,
		     unsigned type)
{
	location->name = name;
	location->demangled = demangled;
	location->type = type;
	location->reason = PROC_NAMED;
}

static void start_location(struct module *module, enum proc_reason reason,
			   struct proc_location *location)
{
	*location = (struct proc_location){ .object = module != NULL ? module_to_proc_object(module)
								     : NULL,
					    .start = PROC_UNKNOWN,
					    .file_offset = PROC_UNKNOWN,
					    .reason = reason };
}

static int locate_generated(struct view *view, struct proc_addr addr,
			    struct proc_location *location)
{
	struct jit_symbol symbol;
	int error = view_generated_at(view, lookup_addr(addr), &symbol);
	start_location(error == 0 ? symbol.module : NULL, PROC_UNMAPPED, location);
	if (error < 0)
		return error;

	set_name(location, symbol.name, symbol.demangled, STT_FUNC);
	set_range(location, addr.addr, symbol.elf.st_value, symbol.elf.st_size);
	return 0;
}

/* Without program headers, the mapping still knows where in its file an address lies. */
static void locate_unreadable(const struct view *view, struct module *module, struct proc_addr addr,
			      struct proc_location *location)
{
	start_location(module, PROC_UNREADABLE, location);
	const struct mapping *mapping = layout_mapping_at(view->layout, lookup_addr(addr));
	if (mapping != NULL && mapping->inode != 0)
		location->file_offset = mapping->file_offset + (addr.addr - mapping->start);
}

static int find_modules(struct view *view, struct group *group)
{
	for (size_t i = 0; i < group->count; i++) {
		struct module **module = &group->modules[i];
		int error = view_module_at(view, lookup_addr(group->addrs[i]), module);
		if (error == -ENOENT)
			error = locate_generated(view, group->addrs[i], &group->locations[i]);
		else if (error == 0 && (*module)->object == NULL)
			locate_unreadable(view, TAKE(*module), group->addrs[i],
					  &group->locations[i]);
		if (error_is_shortage(error))
			return error;
	}
	return 0;
}

static int locate_stub(const struct module *module, uint64_t vaddr, uint64_t addr,
		       struct proc_location *location)
{
	const struct plt_stub *stub;
	int error = plt_stub_at(module->object, vaddr, &stub);
	if (error == 0) {
		set_name(location, stub->name, stub->demangled, STT_FUNC);
		set_range(location, addr, module->info.bias + stub->vaddr, stub->size);
	}
	return error;
}

static int locate_function(const struct module *module, uint64_t vaddr, uint64_t addr,
			   struct proc_location *location)
{
	uint64_t start;
	uint64_t size;
	int error = frames_function_at(module->object, vaddr, &start, &size);
	if (error == 0)
		set_range(location, addr, module->info.bias + start, size);
	return error;
}

static enum proc_reason reason_if_unnamed(const struct proc_object *object)
{
	if (UNLIKELY(object->flags & PROC_OBJECT_NO_FILE) && object->debug_path == NULL)
		return PROC_UNREADABLE;
	return object->symbols_from != NULL ? PROC_NOT_COVERED : PROC_NO_SYMBOLS;
}

static int locate(struct module *module, struct proc_addr addr, const struct symbol *symbol,
		  struct proc_location *location)
{
	start_location(module, reason_if_unnamed(&module->info), location);
	uint64_t vaddr = lookup_addr(addr) - module->info.bias;
	if (offsets_from_vaddr(object_image(module->object), vaddr, &location->file_offset))
		location->file_offset += addr.addr - lookup_addr(addr);
	/* mold marks a stub's first byte with a symbol of its own, which has no size. */
	if (UNLIKELY(symbol->name == NULL || symbol->elf.st_size == 0)) {
		int error = locate_stub(module, vaddr, addr.addr, location);
		if (error != -ENOENT)
			return error;
		if (symbol->name == NULL)
			return locate_function(module, vaddr, addr.addr, location);
	}

	const char *demangled;
	int error = object_demangle(module->object, symbol, &demangled);
	set_name(location, symbol->name, demangled, GELF_ST_TYPE(symbol->elf.st_info));
	set_range(location, addr.addr, module_symbol_addr(module, symbol), symbol->elf.st_size);
	return error;
}

/* Fills the location of address number `first`, and of all later ones in the same module. */
static int locate_in_module(struct group *group, size_t first)
{
	struct module *module = group->modules[first];
	size_t members[OBJECT_BATCH];
	uint64_t vaddrs[OBJECT_BATCH];
	size_t count = 0;
	for (size_t i = first; i < group->count; i++) {
		if (group->modules[i] != module)
			continue;
		group->modules[i] = NULL;
		members[count] = i;
		vaddrs[count++] = lookup_addr(group->addrs[i]) - module->info.bias;
	}

	struct symbol symbols[OBJECT_BATCH];
	int status = object_symbols_at(module->object, vaddrs, count, symbols);
	for (size_t i = 0; i < count && !error_is_shortage(status); i++) {
		struct proc_location *location = &group->locations[members[i]];
		if (UNLIKELY(status < 0))
			symbols[i].name = NULL;
		int error = locate(module, group->addrs[members[i]], &symbols[i], location);
		if (UNLIKELY(error_is_shortage(error)))
			return error;
		if (UNLIKELY(status < 0 || error == -ESTALE) && location->name == NULL)
			location->reason = PROC_UNREADABLE;
	}
	return error_is_shortage(status) ? status : 0;
}

int symbolize_batch(struct view *view, const struct proc_addr *addrs, size_t count,
		    struct proc_location *locations)
{
	struct group group = { .addrs = addrs, .count = count, .locations = locations };
	int error = find_modules(view, &group);
	for (size_t i = 0; error == 0 && i < count; i++) {
		if (group.modules[i] != NULL)
			error = locate_in_module(&group, i);
	}
	return error;
}
