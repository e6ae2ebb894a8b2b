/* SPDX-License-Identifier: BSD-2-Clause */
/* The providers for .symtab, in the file itself and in its debug file. */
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

static int open_in_file(const struct provider_input *input, struct table *table)
{
	return open_table(input->image, table);
}

static int open_debug_file(const struct provider_input *input, struct table *table)
{
	/* If no symbol was stripped, the debug file's table is only a copy. */
	const GElf_Shdr *own = symtab_of(input->image);
	const GElf_Shdr *debug = symtab_of(input->debug);
	if (input->has_full_table && own != NULL && debug != NULL && own->sh_size == debug->sh_size)
		return -ENOENT;
	return open_table(input->debug, table);
}

const struct provider provider_symtab = { "symtab", open_in_file };
const struct provider provider_debug_file = { "debug-file", open_debug_file };
