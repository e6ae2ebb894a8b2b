/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/client/remaps.h"

#include <string.h>

static bool was_loaded(const struct module *module)
{
	return module != NULL && (module->loaded_as != NULL || module->info.lmid != 0 ||
				  (module->info.flags & PROC_OBJECT_PROGRAM) != 0);
}

static const struct module *first_of_file(const struct layout *layout,
					  const struct mapping *mapping)
{
	VECTOR_FOR(module, &layout->modules)
		if ((*module)->object != NULL && mapping_same_file(mapping, &(*module)->lowest))
			return *module;
	return NULL;
}

static void add_overlap(const struct mapping *mapping, const struct module *module,
			const GElf_Phdr *segment, struct remaps *remaps)
{
	uint64_t from = MAX(mapping->file_offset, segment->p_offset);
	uint64_t to = MIN(mapping->file_offset + (mapping->end - mapping->start),
			  segment->p_offset + segment->p_filesz);
	struct remap remap = {
		.addr = mapping->start + (from - mapping->file_offset),
		.size = to - from,
		.origin = module->info.bias + segment->p_vaddr + (from - segment->p_offset),
		.shared = (mapping->flags & MA_COW) == 0,
	};
	if (from >= to || remap.addr == remap.origin)
		return;
	if (remaps->count < MAX_REMAPS)
		remaps->items[remaps->count] = remap;
	remaps->count++;
}

void remaps_find(const struct layout *layout, struct remaps *remaps)
{
	remaps->count = 0;
	VECTOR_FOR(mapping, &layout->mappings) {
		const struct module *owner = layout_module_at(layout, mapping->start);
		if (mapping->inode == 0 || (mapping->flags & MA_EXEC) == 0 || was_loaded(owner))
			continue;
		const struct module *first = first_of_file(layout, mapping);
		if (first == NULL || first == owner)
			continue;
		VECTOR_FOR(segment, &object_image(first->object)->segments)
			if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) != 0)
				add_overlap(mapping, first, segment, remaps);
	}
}

static bool is_glibc_loader(const struct module *module)
{
	return module != NULL && module->info.soname != NULL &&
	       strncmp(module->info.soname, "ld-linux", strlen("ld-linux")) == 0;
}

/* Returns the module that has mmap(): with musl the loader, and in a static program itself. */
static const struct module *c_library(const struct layout *layout)
{
	const struct module *loader = layout_module_at(layout, layout->loader_addr);
	return is_glibc_loader(loader) ? layout_module_named_exactly(layout, "libc.so.6") : loader;
}

void remaps_find_mappers(const struct layout *layout, uint64_t mappers[MAX_MAPPERS])
{
	static const char *const names[MAX_MAPPERS] = { "mmap", "mprotect", "mmap64" };
	memset(mappers, 0, MAX_MAPPERS * sizeof(*mappers));
	const struct module *libc = c_library(layout);
	for (size_t i = 0; libc != NULL && libc->object != NULL && i < MAX_MAPPERS; i++) {
		struct symbol symbol;
		if (object_symbol_named(libc->object, names[i], &symbol) == 0 &&
		    GELF_ST_TYPE(symbol.elf.st_info) == STT_FUNC)
			*mappers++ = module_symbol_addr(libc, &symbol);
	}
}

/* This spares a scan each time a JIT makes its anonymous memory executable, which may be often. */
bool remaps_may_follow(const struct layout *layout, const struct notice *notice)
{
	if (notice->pc == 0)
		return true;
	if (is_glibc_loader(layout_module_at(layout, notice->pc)))
		return false;
	const struct mapping *mapping = layout_mapping_at(layout, notice->range.start);
	return (notice->reasons & NOTICE_PROTECTED) == 0 || mapping == NULL ||
	       mapping->inode != 0 || (mapping->flags & (MA_READ | MA_WRITE | MA_EXEC)) == 0;
}
