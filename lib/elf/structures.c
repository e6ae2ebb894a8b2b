/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/structures.h"

#include "base/macros.h"
#include "elf/image.h"

static uint16_t next_16(struct cursor *cursor)
{
	return (uint16_t)cursor_uint(cursor, sizeof(uint16_t));
}

static uint32_t next_32(struct cursor *cursor)
{
	return (uint32_t)cursor_uint(cursor, sizeof(uint32_t));
}

/* With constant sizes, each read is one load. */
static uint64_t next_word(struct cursor *cursor, size_t word)
{
	return word == 8 ? cursor_uint(cursor, 8) : cursor_uint(cursor, 4);
}

bool parse_file_header(struct cursor cursor, GElf_Ehdr *header)
{
	const unsigned char *ident = cursor_bytes(&cursor, EI_NIDENT);
	if (ident == NULL || memcmp(ident, ELFMAG, SELFMAG) != 0 ||
	    (ident[EI_CLASS] != ELFCLASS32 && ident[EI_CLASS] != ELFCLASS64) ||
	    (ident[EI_DATA] != ELFDATA2LSB && ident[EI_DATA] != ELFDATA2MSB) ||
	    ident[EI_VERSION] != EV_CURRENT)
		return false;

	size_t word = ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	cursor.big_endian = ident[EI_DATA] == ELFDATA2MSB;
	memcpy(header->e_ident, ident, EI_NIDENT);
	header->e_type = next_16(&cursor);
	header->e_machine = next_16(&cursor);
	header->e_version = next_32(&cursor);
	header->e_entry = next_word(&cursor, word);
	header->e_phoff = next_word(&cursor, word);
	header->e_shoff = next_word(&cursor, word);
	header->e_flags = next_32(&cursor);
	header->e_ehsize = next_16(&cursor);
	header->e_phentsize = next_16(&cursor);
	header->e_phnum = next_16(&cursor);
	header->e_shentsize = next_16(&cursor);
	header->e_shnum = next_16(&cursor);
	header->e_shstrndx = next_16(&cursor);
	return !cursor.failed;
}

/* The two classes have the flags in different places. */
GElf_Phdr parse_program_header(struct cursor *cursor, size_t word)
{
	GElf_Phdr segment = { .p_type = next_32(cursor) };
	if (word == 8)
		segment.p_flags = next_32(cursor);
	segment.p_offset = next_word(cursor, word);
	segment.p_vaddr = next_word(cursor, word);
	segment.p_paddr = next_word(cursor, word);
	segment.p_filesz = next_word(cursor, word);
	segment.p_memsz = next_word(cursor, word);
	if (word == 4)
		segment.p_flags = next_32(cursor);
	segment.p_align = next_word(cursor, word);
	return segment;
}

GElf_Shdr parse_section_header(struct cursor *cursor, size_t word)
{
	GElf_Shdr section = { .sh_name = next_32(cursor) };
	section.sh_type = next_32(cursor);
	section.sh_flags = next_word(cursor, word);
	section.sh_addr = next_word(cursor, word);
	section.sh_offset = next_word(cursor, word);
	section.sh_size = next_word(cursor, word);
	section.sh_link = next_32(cursor);
	section.sh_info = next_32(cursor);
	section.sh_addralign = next_word(cursor, word);
	section.sh_entsize = next_word(cursor, word);
	return section;
}

GElf_Dyn parse_dynamic_entry(struct cursor *cursor, size_t word)
{
	GElf_Dyn entry = { .d_tag = word == 8 ? cursor_int(cursor, 8) : cursor_int(cursor, 4) };
	entry.d_un.d_val = next_word(cursor, word);
	return entry;
}

/* Moves past one note and its padding. False if no whole note is left. */
static bool parse_note(struct cursor *cursor, size_t alignment, struct note *note)
{
	note->name_size = next_32(cursor);
	note->value_size = next_32(cursor);
	note->type = next_32(cursor);
	note->name = cursor_bytes(cursor, note->name_size);
	cursor_seek(cursor, align_up(cursor->position, alignment));
	note->value = cursor_bytes(cursor, note->value_size);
	cursor_seek(cursor, align_up(cursor->position, alignment));
	return !cursor->failed;
}

bool parse_build_id(struct cursor notes, size_t alignment, struct note *note)
{
	while (parse_note(&notes, alignment, note)) {
		if (note->type == NT_GNU_BUILD_ID && note->name_size == sizeof("GNU") &&
		    memcmp(note->name, "GNU", sizeof("GNU")) == 0 &&
		    note->value_size <= MAX_BUILD_ID)
			return true;
	}
	return false;
}
