/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/loader.h"

#include "base/error.h"
#include "space/r_debug.h"
#include "target/link_map.h"

int loader_hook(struct space *space, uint64_t *addr)
{
	SCOPED_VIEW(view, space);
	const struct module *loader = layout_module_at(view.layout, view.layout->loader_addr);
	if (loader == NULL || loader->object == NULL)
		return fail(ENOENT, "the loader's symbols cannot be read");

	struct symbol symbol;
	int error = object_symbol_named(loader->object, "_dl_debug_state", &symbol);
	if (error == 0)
		*addr = module_symbol_addr(loader, &symbol);
	return error == -ENOENT ? fail(ENOENT, "%s has no _dl_debug_state", loader->info.path)
				: error;
}

bool loader_announces_start(struct space *space)
{
	SCOPED_VIEW(view, space);
	const struct module *loader = layout_module_at(view.layout, view.layout->loader_addr);
	struct symbol symbol;
	return loader != NULL && loader->object != NULL &&
	       object_symbol_named(loader->object, "_rtld_global", &symbol) == 0;
}

void loader_state(struct space *space, rd_state_e *state, bool *in_base)
{
	SCOPED_VIEW(view, space);
	struct memory memory = target_memory(space_target(space), view.layout->word_size);
	uint64_t r_debug_addr = r_debug_of_layout(view.layout, &memory);
	*state = link_map_state(&memory, r_debug_addr);
	*in_base = *state != RD_CONSISTENT && link_map_base_is_changing(&memory, r_debug_addr);
}
