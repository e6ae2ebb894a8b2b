/* SPDX-License-Identifier: BSD-2-Clause */
#include "bench/library.h"

#include <stddef.h>

enum section {
	DYNAMIC = 1,
	TEXT,
	DYNSTR,
	DYNSYM,
	STRTAB,
	SYMTAB,
	SHSTRTAB,
	SECTIONS
};

/* The start of a file, which is all of its first segment. */
struct headers {
	Elf64_Ehdr file;
	Elf64_Phdr segments[4];
	Elf64_Shdr sections[SECTIONS];
	Elf64_Dyn dynamic[3];
};

void library_link(const struct function *functions, size_t count, const char *path)
{
	FILE *source = fopen("generated.s", "we");
	ENSURE(source != NULL, "generated.s: %m");
	fputs(".section .note.GNU-stack,\"\",@progbits\n.text\n", source);
	for (const struct function *at = functions; at < functions + count; at++)
		fprintf(source,
			".globl %s\n.type %s,@function\n%s: .skip %" PRIu64
			", 0xc3\n.size %s,%" PRIu64 "\n",
			at->name, at->name, at->name, at->size, at->name, at->size);
	ENSURE(fclose(source) == 0, "generated.s: %m");
	sh("cc -shared -o %s generated.s && rm generated.s", path);
}

/* A linker lists symbols in the order of a hash table, which is another for each table. */
static uint32_t *shuffle(size_t count, uint64_t seed)
{
	uint32_t *order = calloc(count, sizeof(*order));
	ENSURE(order != NULL, "out of memory");
	for (uint32_t i = 0; i < count; i++) {
		size_t other = next_random(&seed) % (i + 1);
		order[i] = order[other];
		order[other] = i;
	}
	return order;
}

/* Writes the section `strings` and the table that follows it. All names have one length. */
static void write_table(FILE *file, const struct function *functions, size_t count,
			Elf64_Shdr sections[SECTIONS], enum section strings)
{
	uint32_t *order = shuffle(count, strings);
	size_t name_size = strlen(functions->name) + 1;

	/* GNU ld has .dynstr in the order of the definitions, and .strtab in that of its table. */
	bool as_defined = strings == DYNSTR;
	sections[strings] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					  .sh_offset = (uint64_t)ftello(file),
					  .sh_size = 1 + count * name_size };
	fputc('\0', file);
	for (size_t i = 0; i < count; i++)
		fwrite(functions[as_defined ? i : order[i]].name, name_size, 1, file);
	fseeko(file, -ftello(file) & 7, SEEK_CUR);

	sections[strings + 1] = (Elf64_Shdr){ .sh_type = as_defined ? SHT_DYNSYM : SHT_SYMTAB,
					      .sh_offset = (uint64_t)ftello(file),
					      .sh_size = (1 + count) * sizeof(Elf64_Sym),
					      .sh_link = strings,
					      .sh_info = 1,
					      .sh_entsize = sizeof(Elf64_Sym) };
	fwrite(&(Elf64_Sym){ 0 }, sizeof(Elf64_Sym), 1, file);
	for (size_t i = 0; i < count; i++) {
		Elf64_Sym sym = { .st_name = 1 + (as_defined ? order[i] : i) * name_size,
				  .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
				  .st_shndx = TEXT,
				  .st_value = TEXT_VADDR + functions[order[i]].vaddr,
				  .st_size = functions[order[i]].size };
		fwrite(&sym, sizeof(sym), 1, file);
	}
	free(order);
}

static void write_section_names(FILE *file, Elf64_Shdr sections[SECTIONS])
{
	static const char *const names[SECTIONS] = {
		"", ".dynamic", ".text", ".dynstr", ".dynsym", ".strtab", ".symtab", ".shstrtab"
	};
	Elf64_Shdr *table = &sections[SHSTRTAB];
	*table = (Elf64_Shdr){ .sh_type = SHT_STRTAB, .sh_offset = (uint64_t)ftello(file) };
	for (size_t i = 0; i < SECTIONS; i++) {
		sections[i].sh_name = (uint32_t)table->sh_size;
		table->sh_size += fwrite(names[i], 1, strlen(names[i]) + 1, file);
	}
}

static Elf64_Phdr segment(uint32_t type, uint32_t flags, uint64_t start, uint64_t end)
{
	return (Elf64_Phdr){ type, flags, start, start, start, end - start, end - start, 0x1000 };
}

/* What is loaded has its file offset as its address. */
static void describe_loading(struct headers *headers)
{
	Elf64_Shdr *sections = headers->sections;
	sections[DYNAMIC] = (Elf64_Shdr){ .sh_type = SHT_DYNAMIC,
					  .sh_offset = offsetof(struct headers, dynamic),
					  .sh_size = sizeof(headers->dynamic),
					  .sh_link = DYNSTR,
					  .sh_entsize = sizeof(Elf64_Dyn) };
	for (size_t i = DYNAMIC; i <= DYNSYM; i++) {
		sections[i].sh_flags |= SHF_ALLOC;
		sections[i].sh_addr = sections[i].sh_offset;
	}
	headers->dynamic[0] = (Elf64_Dyn){ DT_STRTAB, { sections[DYNSTR].sh_addr } };
	headers->dynamic[1] = (Elf64_Dyn){ DT_SYMTAB, { sections[DYNSYM].sh_addr } };
	headers->segments[0] = segment(PT_LOAD, PF_R | PF_W, 0, sizeof(*headers));
	headers->segments[1] =
		segment(PT_LOAD, PF_R | PF_X, TEXT_VADDR, sections[STRTAB].sh_offset);
	headers->segments[2] = segment(PT_DYNAMIC, PF_R | PF_W, offsetof(struct headers, dynamic),
				       sizeof(*headers));
	headers->segments[3] = segment(PT_GNU_STACK, PF_R | PF_W, 0, 0);
	headers->file = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_phoff = offsetof(struct headers, segments),
		.e_shoff = offsetof(struct headers, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = COUNT(headers->segments),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = SECTIONS,
		.e_shstrndx = SHSTRTAB,
	};
}

void library_write(const struct function *functions, size_t count, const char *path)
{
	FILE *file = fopen(path, "we");
	ENSURE(file != NULL, "%s: %m", path);
	struct headers headers = { 0 };
	uint64_t text_size = functions[count - 1].vaddr + functions[count - 1].size;
	headers.sections[TEXT] = (Elf64_Shdr){ .sh_type = SHT_PROGBITS,
					       .sh_flags = SHF_EXECINSTR,
					       .sh_offset = TEXT_VADDR,
					       .sh_size = text_size };
	fseeko(file, (off_t)(TEXT_VADDR + text_size), SEEK_SET);
	write_table(file, functions, count, headers.sections, DYNSTR);
	write_table(file, functions, count, headers.sections, STRTAB);
	describe_loading(&headers);
	write_section_names(file, headers.sections);

	fseeko(file, 0, SEEK_SET);
	fwrite(&headers, sizeof(headers), 1, file);
	ENSURE(!ferror(file) && fclose(file) == 0, "cannot write %s: %m", path);
}
