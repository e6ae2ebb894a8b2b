/* SPDX-License-Identifier: BSD-2-Clause */
#include "control/client/sites.h"

#include <string.h>

#include "arch/trap.h"

int64_t site_file_code(const struct layout *layout, uint64_t addr)
{
	const struct module *module = layout_module_at(layout, addr);
	const struct image *image =
		module != NULL && module->object != NULL ? object_image(module->object) : NULL;
	code_unit unit;
	if (image == NULL ||
	    image_read_vaddr(image, addr - module->info.bias, &unit, sizeof(unit)) < 0)
		return -1;
	return unit;
}

/* A uprobe on a long nop calls into a mapping of the kernel's. */
static bool has_uprobe_calls(const struct layout *layout)
{
	VECTOR_FOR(mapping, &layout->mappings)
		if (strcmp(mapping->path, "[uprobes-trampoline]") == 0)
			return true;
	return false;
}

/* Only code from a file can have a uprobe. If we cannot read the file, a trap counts as one. */
void site_check(const struct layout *layout, uint64_t addr, code_unit found, struct site *site)
{
	site->checked = true;
	const struct mapping *mapping = layout_mapping_at(layout, addr);
	if (mapping == NULL || mapping->inode == 0 ||
	    (found != TRAP_INSTRUCTION && !has_uprobe_calls(layout)))
		return;

	int64_t unit = site_file_code(layout, addr);
	site->register_only = unit >= 0 ? unit != found : found == TRAP_INSTRUCTION;
	site->original_known = unit >= 0;
	site->original = (code_unit)unit;
}
