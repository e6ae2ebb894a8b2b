/* SPDX-License-Identifier: BSD-2-Clause */
/* The file is laid out as: ELF header, section headers, section names, sections. */
#include "elf/memory_elf.h"

#include <string.h>

#include "base/error.h"

/* Section 0 is empty by rule, and section 1 has the names. */
#define NAMES_SECTION	   1
#define FIRST_DATA_SECTION 2

/*
 * Zero bytes after each section. libdw reads a little past the end of damaged data, such as a
 * string with no terminator.
 */
#define GAP 16

struct writer {
	unsigned char *bytes;
	size_t position;
	size_t word;
	bool big_endian;
};

static size_t header_size(size_t word)
{
	return word == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
}

static size_t section_header_size(size_t word)
{
	return word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
}

static void put(struct writer *writer, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		writer->bytes[writer->position + (writer->big_endian ? size - 1 - i : i)] =
			(unsigned char)value;
	writer->position += size;
}

static void put_header(struct writer *writer, const GElf_Ehdr *model, size_t sections)
{
	size_t word = writer->word;
	memcpy(writer->bytes, model->e_ident, EI_NIDENT);
	writer->bytes[EI_VERSION] = EV_CURRENT;
	writer->position = EI_NIDENT;
	put(writer, ET_EXEC, 2);
	put(writer, model->e_machine, 2);
	put(writer, EV_CURRENT, 4);
	writer->position += 2 * word; /* no entry point, no segments */
	put(writer, header_size(word), word);
	put(writer, model->e_flags, 4);
	put(writer, header_size(word), 2);
	writer->position += 4; /* no segments */
	put(writer, section_header_size(word), 2);
	put(writer, sections, 2);
	put(writer, NAMES_SECTION, 2);
}

static void put_section(struct writer *writer, size_t index, GElf_Shdr section)
{
	size_t word = writer->word;
	writer->position = header_size(word) + index * section_header_size(word);
	put(writer, section.sh_name, 4);
	put(writer, section.sh_type, 4);
	put(writer, section.sh_flags, word);
	put(writer, section.sh_addr, word);
	put(writer, section.sh_offset, word);
	put(writer, section.sh_size, word);
}

static uint64_t room_for(uint64_t size)
{
	return align_up(size, GAP) + GAP;
}

static int put_sections(struct writer *writer, const GElf_Shdr *names,
			struct memory_elf_section *sections, size_t count)
{
	GElf_Shdr section = { .sh_name = 1,
			      .sh_type = SHT_PROGBITS,
			      .sh_offset = room_for(names->sh_offset + names->sh_size) };
	for (size_t i = 0; i < count; i++) {
		const struct section_data *data = &sections[i].data;
		unsigned char *copy = writer->bytes + section.sh_offset;
		sections[i].copy = (struct cursor){ .bytes = copy,
						    .size = data->size,
						    .big_endian = writer->big_endian };
		if (data->size == 0)
			continue;
		int error = section_data_read(data, copy);
		if (error < 0)
			return error;

		size_t name_size = strlen(sections[i].name) + 1;
		memcpy(writer->bytes + names->sh_offset + section.sh_name, sections[i].name,
		       name_size);
		section.sh_addr = data->vaddr;
		section.sh_size = data->size;
		put_section(writer, FIRST_DATA_SECTION + i, section);
		section.sh_name += (uint32_t)name_size;
		section.sh_offset += room_for(data->size);
	}
	return 0;
}

int memory_elf_init(struct memory_elf *elf, const struct image *image,
		    struct memory_elf_section *sections, size_t count)
{
	*elf = (struct memory_elf){ 0 };
	size_t word = image_word_size(image);
	GElf_Shdr names = {
		.sh_type = SHT_STRTAB,
		.sh_offset = header_size(word) +
			     (FIRST_DATA_SECTION + count) * section_header_size(word),
		.sh_size = 1,
	};
	uint64_t size = 0;
	for (size_t i = 0; i < count; i++) {
		names.sh_size += strlen(sections[i].name) + 1;
		size += room_for(sections[i].data.size);
	}
	size += room_for(names.sh_offset + names.sh_size);
	if (word == 4 && size > UINT32_MAX)
		return fail(ENOEXEC, "its sections are too large for its class");

	/*
	 * PAGES_SPARSE, because a compressed section may claim a size far larger than its real one.
	 */
	int error = pages_init(&elf->file, size, PAGES_SPARSE);
	if (error < 0)
		return error;

	struct writer writer = { .bytes = elf->file.bytes,
				 .word = word,
				 .big_endian = image->header.e_ident[EI_DATA] == ELFDATA2MSB };
	put_header(&writer, &image->header, FIRST_DATA_SECTION + count);
	put_section(&writer, NAMES_SECTION, names);
	error = put_sections(&writer, &names, sections, count);
	if (error < 0)
		memory_elf_deinit(elf);
	return error;
}

void memory_elf_deinit(struct memory_elf *elf)
{
	pages_deinit(&elf->file);
}

Elf *memory_elf_open(const struct memory_elf *elf)
{
	elf_version(EV_CURRENT);
	return elf_memory(elf->file.bytes, elf->file.size);
}
