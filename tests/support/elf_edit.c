/* SPDX-License-Identifier: BSD-2-Clause */
#include "support/elf_edit.h"

#include <sys/stat.h>

struct edit edit_open(const char *path)
{
	struct stat status;
	ATF_REQUIRE(stat(path, &status) == 0);
	struct edit edit = { path, malloc(status.st_size), status.st_size };
	FILE *file = fopen(path, "re");
	ATF_REQUIRE(file != NULL && fread(edit.bytes, edit.size, 1, file) == 1);
	fclose(file);
	return edit;
}

void edit_close(struct edit *edit)
{
	unlink(edit->path);
	FILE *file = fopen(edit->path, "we");
	ATF_REQUIRE(file != NULL && fwrite(edit->bytes, edit->size, 1, file) == 1);
	ATF_REQUIRE(fchmod(fileno(file), 0755) == 0 && fclose(file) == 0);
	free(edit->bytes);
}

Elf64_Ehdr *edit_header(const struct edit *edit)
{
	return (Elf64_Ehdr *)edit->bytes;
}

Elf64_Phdr *edit_segment(const struct edit *edit, uint32_t type)
{
	const Elf64_Ehdr *header = edit_header(edit);
	Elf64_Phdr *segments = (Elf64_Phdr *)(edit->bytes + header->e_phoff);
	for (size_t i = 0; i < header->e_phnum; i++)
		if (segments[i].p_type == type)
			return &segments[i];
	atf_tc_fail("%s has no segment of type %#x", edit->path, type);
}

Elf64_Shdr *edit_section(const struct edit *edit, const char *name)
{
	const Elf64_Ehdr *header = edit_header(edit);
	Elf64_Shdr *sections = (Elf64_Shdr *)(edit->bytes + header->e_shoff);
	const char *names = edit->bytes + sections[header->e_shstrndx].sh_offset;
	for (size_t i = 0; i < header->e_shnum; i++)
		if (strcmp(names + sections[i].sh_name, name) == 0)
			return &sections[i];
	atf_tc_fail("%s has no %s", edit->path, name);
}

void *edit_contents(const struct edit *edit, const char *name)
{
	return edit->bytes + edit_section(edit, name)->sh_offset;
}

void edit_replace(struct edit *edit, const char *name, const void *bytes, size_t size)
{
	size_t file_offset = (edit->size + 7) & ~(size_t)7;
	char *grown = calloc(1, file_offset + size);
	ATF_REQUIRE(grown != NULL);
	memcpy(grown, edit->bytes, edit->size);
	memcpy(grown + file_offset, bytes, size);
	free(edit->bytes);
	edit->bytes = grown;
	edit->size = file_offset + size;

	Elf64_Shdr *section = edit_section(edit, name);
	section->sh_offset = file_offset;
	section->sh_size = size;
}
