/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/r_debug.h"

static uint64_t symbol_addr(const struct module *module, const char *name)
{
	struct symbol symbol;
	if (object_symbol_named(module->object, name, &symbol) < 0)
		return 0;
	return module_symbol_addr(module, &symbol);
}

static uint64_t r_debug_by_dynamic_entry(const struct module *started, const struct memory *memory)
{
	uint64_t entry_addr = module_segment_addr(started, PT_DYNAMIC);
	uint64_t addr = 0;
	VECTOR_FOR(entry, &object_image(started->object)->dynamic) {
		if (entry->d_tag == DT_DEBUG)
			return memory_read_words(memory, entry_addr + memory->word_size, &addr, 1)
				       ? addr
				       : 0;
		entry_addr += 2 * memory->word_size;
	}
	return 0;
}

/* glibc's loader exports the structure, and musl's a pointer, which it has to relocate first. */
static uint64_t r_debug_by_symbol(const struct module *loader, const struct memory *memory)
{
	uint64_t addr;
	uint64_t pointer = symbol_addr(loader, "_dl_debug_addr");
	if (pointer == 0)
		return symbol_addr(loader, "_r_debug");
	return memory_read_words(memory, pointer, &addr, 1) && module_covers(loader, addr) ? addr
											   : 0;
}

/* The loader itself has no DT_DEBUG, and glibc fills the program's only after loading auditors. */
uint64_t r_debug_find(const struct module *started, const struct module *loader,
		      const struct memory *memory)
{
	if (module_segment_addr(started, PT_DYNAMIC) == 0 || !memory_is_readable(memory))
		return 0;
	uint64_t addr = r_debug_by_dynamic_entry(started, memory);
	if (addr != 0 || loader == NULL || loader->object == NULL ||
	    (loader == started && module_is_program(started)))
		return addr;
	return r_debug_by_symbol(loader, memory);
}

uint64_t r_debug_of_layout(const struct layout *layout, const struct memory *memory)
{
	if (layout->r_debug_addr != 0)
		return layout->r_debug_addr;
	return r_debug_find(layout_module_at(layout, layout->entry_addr),
			    layout_module_at(layout, layout->loader_addr), memory);
}

uint64_t r_debug_of_static_program(const struct layout *layout)
{
	const struct module *program = layout_program(layout);
	if (program == NULL || program->object == NULL ||
	    module_segment_addr(program, PT_DYNAMIC) != 0)
		return 0;
	return symbol_addr(program, "_r_debug");
}
