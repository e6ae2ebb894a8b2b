/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/owned_mapping.h"

static void move_start(struct mapping *mapping, uint64_t start)
{
	mapping->file_offset += start - mapping->start;
	mapping->start = start;
}

/*
 * The kernel merges the end of .bss with any anonymous memory after it. Returns the part of a
 * mapping that holds `addr`: the object's, or the rest.
 */
static struct mapping part_at(const struct layout *layout, struct mapping mapping, uint64_t addr)
{
	const struct module *owner = layout_module_at(layout, mapping.start);
	uint64_t end = owner != NULL ? owner->info.addr + owner->info.size : 0;
	if (end <= mapping.start || end >= mapping.end)
		return mapping;
	if (addr < end)
		mapping.end = end;
	else
		move_start(&mapping, end);
	return mapping;
}

static struct owned_mapping with_owner(const struct layout *layout, struct mapping part,
				       struct module *module)
{
	if (module != NULL)
		move_start(&part, MAX(part.start, module->info.addr));
	return (struct owned_mapping){ part,
				       module != NULL ? module : layout_owner(layout, &part) };
}

struct owned_mapping mapping_part_from(const struct layout *layout, const struct mapping *mapping,
				       uint64_t addr)
{
	return with_owner(layout, part_at(layout, *mapping, addr), layout_module_at(layout, addr));
}

int mapping_find(struct view *view, uint64_t addr, struct owned_mapping *found)
{
	struct module *module;
	int error = view_memory_at(view, addr, &module);
	if (error < 0)
		return error;

	/* An object owns what its program headers cover, even a page that was unmapped later. */
	const struct mapping *mapping = layout_mapping_at(view->layout, addr);
	uint64_t page_size = mappings_page_size(&view->layout->mappings);
	uint64_t page = align_down(addr, page_size);
	struct mapping part = { .start = page, .end = page + page_size, .path = "" };
	if (mapping != NULL)
		part = part_at(view->layout, *mapping, addr);
	*found = with_owner(view->layout, part, module);
	return 0;
}
