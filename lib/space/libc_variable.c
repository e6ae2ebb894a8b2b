/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/libc_variable.h"

#include "base/error.h"

/* glibc's loader has private copies of some. A static program's own may be local too. */
static bool is_the_definition(const struct module *module, const struct symbol *symbol)
{
	return GELF_ST_TYPE(symbol->elf.st_info) == STT_OBJECT &&
	       (symbol->dynamic || (module_is_program(module) &&
				    image_dynamic(object_image(module->object), DT_NEEDED) == 0));
}

int libc_variable_read(const struct view *view, const char *name, uint64_t *value)
{
	VECTOR_FOR(at, &view->layout->modules) {
		const struct module *module = *at;
		if (module->object == NULL || module->info.lmid != 0)
			continue;
		struct symbol symbol;
		int error = object_symbol_named(module->object, name, &symbol);
		if (error_ends_search(error))
			return error;
		if (error != 0 || !is_the_definition(module, &symbol))
			continue;

		struct memory memory =
			target_memory(space_target(view->space), view->layout->word_size);
		return memory_read_word(&memory, module_symbol_addr(module, &symbol), value);
	}
	return -ENOENT;
}
