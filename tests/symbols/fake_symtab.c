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

static void add_strokes(struct tables *tables, const struct stroke *strokes, size_t count,
			bool local)
{
	for (const struct stroke *stroke = strokes; stroke < strokes + count; stroke++) {
		if ((ELF64_ST_BIND(stroke->info) == STB_LOCAL) != local)
			continue;
		tables->symbols[tables->count++] = (Elf64_Sym){
			.st_name = ftell(tables->names),
			.st_info = stroke->info,
			.st_shndx = tables->section,
			.st_value = tables->vaddr + stroke->offset,
			.st_size = stroke->size,
		};
		fwrite(stroke->name, strlen(stroke->name) + 1, 1, tables->names);
	}
}

/* Returns the canvas's link-time address. */
static uint64_t draw(struct edit *edit, const struct stroke *strokes, size_t count)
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
	add_strokes(&tables, strokes, count, true);
	edit_section(edit, ".symtab")->sh_info = tables.count;
	add_strokes(&tables, strokes, count, false);
	fclose(tables.names);

	edit_replace(edit, ".symtab", tables.symbols, tables.count * sizeof(Elf64_Sym));
	edit_replace(edit, ".strtab", names, names_size);
	free(tables.symbols);
	free(names);
	return tables.vaddr;
}

uint64_t canvas_load(struct target *puppet, const char *path, const struct stroke *strokes,
		     size_t count)
{
	if (access("blank", F_OK) != 0)
		sh("echo 'blank: .skip %d' | gcc -shared -nostdlib "
		   "-Wl,-z,noexecstack,--build-id=none "
		   "-o blank -x assembler -",
		   CANVAS_SIZE);
	struct edit edit = edit_open("blank");
	edit.path = path;
	uint64_t vaddr = draw(&edit, strokes, count);
	edit_close(&edit);

	target_ask_addr(puppet, "dlopen ./%s", path);
	return maps_start(puppet->pid, path_here(path)) + vaddr;
}

char *canvas_name(size_t number, char name[CANVAS_NAME_SIZE])
{
	snprintf(name, CANVAS_NAME_SIZE, "generated_function_%zu", number);
	return name;
}

uint64_t canvas_load_many(struct target *puppet, const char *path, size_t count)
{
	struct stroke *strokes = calloc(count, sizeof(*strokes));
	char(*names)[CANVAS_NAME_SIZE] = calloc(count, sizeof(*names));
	for (size_t i = 0; i < count; i++)
		strokes[i] = (struct stroke){ canvas_name(i, names[i]), LOCAL(FUNC), 2 * i, 2 };
	uint64_t addr = canvas_load(puppet, path, strokes, count);
	free(names);
	free(strokes);
	return addr;
}
