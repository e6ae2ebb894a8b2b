/* SPDX-License-Identifier: BSD-2-Clause */
/* Symbols whose sizes no linker would write. */
#include "support/elf_edit.h"
#include "support/sample.h"

static void resize(const struct edit *edit, const char *table, uint64_t vaddr, uint64_t size)
{
	Elf64_Sym *syms = edit_contents(edit, table);
	for (size_t i = 0; i < edit_section(edit, table)->sh_size / sizeof(*syms); i++) {
		if (syms[i].st_value == vaddr)
			syms[i].st_size = size;
	}
}

static int note_size(void *sizes, const struct proc_symbol *symbol)
{
	if (strcmp(symbol->name, "vast_exported") == 0)
		*(uint64_t *)sizes += symbol->sym.st_size;
	return 0;
}

TEST(one_name_with_two_sizes_over_4_gib_is_two_symbols)
{
	sample_build("vast", "gcc");
	uint64_t vaddr = nm_vaddr("libvast.so", "vast_exported");
	struct edit edit = edit_open("libvast.so");
	resize(&edit, ".dynsym", vaddr, 0x100000000);
	resize(&edit, ".symtab", vaddr, 0x200000000);
	edit_close(&edit);

	struct proc_handle *handle = proc_open_file("libvast.so", NULL);
	uint64_t sizes = 0;
	REQUIRE_OK(proc_visit_symbols(handle, proc_find_object(handle, "libvast"), PROC_BY_ADDR,
				      note_size, &sizes));
	REQUIRE_HEX(0x300000000, sizes);
	proc_free(handle);
}
