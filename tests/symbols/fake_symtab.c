/* SPDX-License-Identifier: BSD-2-Clause */
#include "fake_symtab.h"

#include "support/elf_edit.h"

struct tables {
	Elf64_Sym *symbols;
	size_t count;
	FILE *names;
	uint64_t vaddr;
	Elf64_Section section;
};

static void add_fakes(struct tables *tables, const struct fake_symbol *fakes, size_t count,
		      bool local)
{
	for (const struct fake_symbol *fake = fakes; fake < fakes + count; fake++) {
		if ((ELF64_ST_BIND(fake->info) == STB_LOCAL) != local)
			continue;
		tables->symbols[tables->count++] = (Elf64_Sym){
			.st_name = ftell(tables->names),
			.st_info = fake->info,
			.st_shndx = tables->section,
			.st_value = tables->vaddr + fake->offset,
			.st_size = fake->size,
		};
		fwrite(fake->name, strlen(fake->name) + 1, 1, tables->names);
	}
}

/* Returns the link-time address of the code. */
static uint64_t replace_symtab(struct edit *edit, const struct fake_symbol *fakes, size_t count)
{
	const Elf64_Shdr *text = edit_section(edit, ".text");
	char *names;
	size_t names_size;
	struct tables tables = {
		.symbols = calloc(count + 1, sizeof(Elf64_Sym)),
		.count = 1,
		.names = open_memstream(&names, &names_size),
		.vaddr = text->sh_addr,
		.section = text - edit_section(edit, ""),
	};
	fputc('\0', tables.names);
	add_fakes(&tables, fakes, count, true);
	edit_section(edit, ".symtab")->sh_info = tables.count;
	add_fakes(&tables, fakes, count, false);
	fclose(tables.names);

	edit_replace(edit, ".symtab", tables.symbols, tables.count * sizeof(Elf64_Sym));
	edit_replace(edit, ".strtab", names, names_size);
	free(tables.symbols);
	free(names);
	return tables.vaddr;
}

uint64_t fake_symtab_load(struct target *puppet, const char *path, const struct fake_symbol *fakes,
			  size_t count)
{
	if (access("blank", F_OK) != 0)
		sh("echo 'blank: .skip %d' | gcc -shared -nostdlib "
		   "-Wl,-z,noexecstack,--build-id=none "
		   "-o blank -x assembler -",
		   FAKE_CODE_SIZE);
	struct edit edit = edit_open("blank");
	edit.path = path;
	uint64_t vaddr = replace_symtab(&edit, fakes, count);
	edit_close(&edit);

	target_ask_addr(puppet, "dlopen ./%s", path);
	return maps_start(puppet->pid, path_here(path)) + vaddr;
}

char *fake_symtab_name(size_t number, char name[FAKE_NAME_SIZE])
{
	snprintf(name, FAKE_NAME_SIZE, "generated_function_%zu", number);
	return name;
}

uint64_t fake_symtab_load_many(struct target *puppet, const char *path, size_t count)
{
	struct fake_symbol *fakes = calloc(count, sizeof(*fakes));
	char(*names)[FAKE_NAME_SIZE] = calloc(count, sizeof(*names));
	for (size_t i = 0; i < count; i++)
		fakes[i] = (struct fake_symbol){ fake_symtab_name(i, names[i]), LOCAL(FUNC), 2 * i,
						 2 };
	uint64_t addr = fake_symtab_load(puppet, path, fakes, count);
	free(names);
	free(fakes);
	return addr;
}
