/* SPDX-License-Identifier: BSD-2-Clause */
/* The linker's full table, in the file itself or in its debug file. */
#include "base/error.h"
#include "symbols/providers/provider.h"

static const GElf_Shdr *symtab_of(const struct image *image)
{
	return image != NULL ? image_section_of_type(image, SHT_SYMTAB) : NULL;
}

static int open_table(struct image *image, struct table *table)
{
	const GElf_Shdr *section = symtab_of(image);
	table->kind = TABLE_FULL;
	if (image != NULL && image->sections_damaged)
		return fail(ENOEXEC, "its section headers are damaged");
	return section != NULL ? table_use_section(table, image, section) : -ENOENT;
}

static int open_own(const struct provider_input *origin, struct table *table)
{
	return open_table(origin->image, table);
}

static int open_debug_file(const struct provider_input *origin, struct table *table)
{
	/* If no symbol was stripped, the debug file's table is only a copy. */
	const GElf_Shdr *own = symtab_of(origin->image);
	const GElf_Shdr *debug = symtab_of(origin->debug);
	if (origin->has_full_table && own != NULL && debug != NULL &&
	    own->sh_size == debug->sh_size)
		return -ENOENT;
	return open_table(origin->debug, table);
}

const struct provider provider_symtab = { "symtab", open_own };
const struct provider provider_debug_file = { "debug-file", open_debug_file };
