/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/headers.h"

#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"
#include "elf/structures.h"

/* A linked file has tens of sections and segments, and a few KiB of notes and dynamic entries. */
#define MAX_SEGMENTS   4096
#define MAX_SECTIONS   ((size_t)1 << 20)
#define MAX_NAMES      (64 * MIB)
#define MAX_RANGE_SIZE MIB

/*
 * Each read takes this many earlier bytes along. Linkers put the section names and the debug link
 * just before the section headers, and the soname near the end of .dynstr.
 */
#define READ_BEHIND (3 * KIB / 2)

struct header_reader {
	struct image *image;
	int fd;
	VECTOR(unsigned char) window; /* the bytes of the last read from `fd` */
	uint64_t window_offset;
	int shortage; /* -ENOMEM once a read has run out of memory, or 0 */
};

static void move_window(struct header_reader *reader, uint64_t offset, uint64_t size)
{
	uint64_t behind = MIN(offset, READ_BEHIND);
	reader->window_offset = offset - behind;
	reader->window.count = 0;
	if (VECTOR_RESERVE(&reader->window, behind + size) < 0) {
		reader->shortage = -ENOMEM;
		return;
	}
	ssize_t got = io_read_at(reader->fd, reader->window.items, behind + size, offset - behind);
	reader->window.count = (size_t)MAX(got, 0);
}

static bool is_in_window(const struct header_reader *reader, uint64_t offset, uint64_t size)
{
	return offset >= reader->window_offset &&
	       fits(offset - reader->window_offset, size, reader->window.count);
}

/* The cursor is valid until the next read. It has failed if the range cannot be read. */
static struct cursor read_range(struct header_reader *reader, uint64_t offset, uint64_t size)
{
	const struct image *image = reader->image;
	size_t head_size;
	const unsigned char *head = pinned_file_head(&image->pinned, &head_size);
	if (fits(offset, size, head_size))
		return image_cursor(image, head + offset, size);

	if (!is_in_window(reader, offset, size) && fits(offset, size, image->pinned.size))
		move_window(reader, offset, size);
	if (reader->window.count == 0 || !is_in_window(reader, offset, size))
		return (struct cursor){ .failed = true };
	return image_cursor(image, reader->window.items + (offset - reader->window_offset), size);
}

static void note_damage(const struct header_reader *reader, const char *part)
{
	/* An image from memory has only some of its parts. */
	if (!reader->image->from_memory && reader->shortage == 0)
		log_line("%s: damaged %s", image_label(reader->image), part);
}

/* read_range() for a part that an image can do without. */
static struct cursor read_part(struct header_reader *reader, uint64_t offset, uint64_t size,
			       const char *part)
{
	struct cursor cursor = { .failed = true };
	if (size <= MAX_RANGE_SIZE)
		cursor = read_range(reader, offset, size);
	if (cursor.failed)
		note_damage(reader, part);
	return cursor;
}

static int fail_damaged(const struct header_reader *reader, const char *problem)
{
	return reader->shortage < 0 ? fail_memory()
				    : fail(ENOEXEC, "%s %s", image_label(reader->image), problem);
}

static int read_file_header(struct header_reader *reader)
{
	struct image *image = reader->image;
	struct cursor cursor = read_range(reader, 0, MIN(sizeof(Elf64_Ehdr), image->pinned.size));
	return parse_file_header(cursor, &image->header)
		       ? 0
		       : fail_damaged(reader, "is not an ELF file");
}

static int read_section_names(struct header_reader *reader)
{
	struct image *image = reader->image;
	size_t index = image->header.e_shstrndx;
	if (index == SHN_XINDEX)
		index = image->sections.items[0].sh_link;
	if (index >= image->sections.count)
		return 0;

	const GElf_Shdr *section = &image->sections.items[index];
	struct cursor cursor = { .failed = true };
	if (section->sh_size <= MAX_NAMES)
		cursor = read_range(reader, section->sh_offset, section->sh_size);
	if (cursor.failed) {
		note_damage(reader, "section names");
		return 0;
	}
	image->section_names = malloc(cursor.size + 1);
	if (image->section_names == NULL)
		return fail_memory();

	memcpy(image->section_names, cursor.bytes, cursor.size);
	image->section_names[cursor.size] = '\0';
	image->section_names_size = cursor.size;
	return 0;
}

static int read_sections(struct header_reader *reader)
{
	struct image *image = reader->image;
	size_t word = image_word_size(image);
	size_t entry_size = word == 8 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	uint64_t offset = image->header.e_shoff;
	if (offset == 0)
		return 0;

	/* A count that is too large for the ELF header is stored in the first section header. */
	uint64_t count = image->header.e_shnum;
	struct cursor cursor;
	if (count == 0) {
		cursor = read_range(reader, offset, entry_size);
		count = parse_section_header(&cursor, word).sh_size;
	}
	if (count > MAX_SECTIONS && count <= image->pinned.size / sizeof(Elf32_Shdr))
		return fail(ENOEXEC, "%s has more than %zu sections", image_label(image),
			    MAX_SECTIONS);

	cursor = read_range(reader, offset, count <= MAX_SECTIONS ? count * entry_size : 0);
	image->sections_damaged = cursor_left(&cursor) == 0;
	if (image->sections_damaged) {
		note_damage(reader, "section headers");
		return 0;
	}
	int error = VECTOR_RESERVE(&image->sections, count);
	if (error < 0)
		return error;
	while (image->sections.count < count)
		image->sections.items[image->sections.count++] =
			parse_section_header(&cursor, word);
	return read_section_names(reader);
}

static int read_segments(struct header_reader *reader)
{
	struct image *image = reader->image;
	size_t word = image_word_size(image);
	size_t entry_size = word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	uint64_t offset = image->header.e_phoff;
	size_t count = image->header.e_phnum;
	if (count == PN_XNUM && image->sections.count > 0)
		count = image->sections.items[0].sh_info;
	if (offset == 0 || count == 0 || !fits(offset, entry_size, image->pinned.size))
		return 0;

	struct cursor cursor = { .failed = true };
	if (count <= MAX_SEGMENTS)
		cursor = read_range(reader, offset, count * entry_size);
	if (cursor.failed)
		return fail_damaged(reader, "has damaged program headers");

	int error = VECTOR_RESERVE(&image->segments, count);
	while (error == 0 && image->segments.count < count)
		image->segments.items[image->segments.count++] =
			parse_program_header(&cursor, word);
	return error;
}

static int read_debug_link(struct header_reader *reader)
{
	struct image *image = reader->image;
	const GElf_Shdr *section = image_section_named(image, ".gnu_debuglink");
	if (section == NULL)
		return 0;

	struct cursor cursor =
		read_part(reader, section->sh_offset, section->sh_size, "debug link");
	if (cursor.failed)
		return 0;

	const char *name = cursor_string(&cursor);
	cursor_seek(&cursor, align_up(cursor.position, sizeof(uint32_t)));
	image->debug_link_crc = (uint32_t)cursor_uint(&cursor, sizeof(uint32_t));
	if (cursor.failed || name[0] == '\0' || strchr(name, '/') != NULL) {
		log_line("%s: damaged debug link", image_label(image));
		return 0;
	}
	image->debug_link = strdup(name);
	return image->debug_link != NULL ? 0 : fail_memory();
}

/*
 * A string table without a final terminator would give a truncated, and so wrong, last name. Clear
 * the symbol table's link to it, which makes that table unusable.
 */
static int check_string_tables(struct header_reader *reader)
{
	struct image *image = reader->image;
	VECTOR_FOR(section, &image->sections) {
		if ((section->sh_type != SHT_SYMTAB && section->sh_type != SHT_DYNSYM) ||
		    section->sh_link >= image->sections.count)
			continue;

		const GElf_Shdr *strings = &image->sections.items[section->sh_link];
		struct cursor last =
			read_range(reader, strings->sh_offset + strings->sh_size - 1, 1);
		if (cursor_uint(&last, 1) != '\0')
			section->sh_link = SHN_UNDEF;
	}
	return 0;
}

static int read_dynamic(struct header_reader *reader)
{
	struct image *image = reader->image;
	const GElf_Phdr *segment = image_segment_of_type(image, PT_DYNAMIC);
	if (segment == NULL || segment->p_filesz == 0)
		return 0;

	/* A debug file may keep the segment's header, though its bytes are gone. */
	if (image->sections.count > 0 && image_section_of_type(image, SHT_DYNAMIC) == NULL &&
	    image_section_of_type(image, SHT_SYMTAB) != NULL)
		return 0;

	size_t word = image_word_size(image);
	struct cursor cursor =
		read_part(reader, segment->p_offset, segment->p_filesz, "dynamic section");
	int error = VECTOR_RESERVE(&image->dynamic, cursor.size / (2 * word));
	while (error == 0) {
		GElf_Dyn entry = parse_dynamic_entry(&cursor, word);
		if (cursor.failed || entry.d_tag == DT_NULL)
			break;
		image->dynamic.items[image->dynamic.count++] = entry;
	}
	return error;
}

static int read_soname(struct header_reader *reader)
{
	struct image *image = reader->image;
	uint64_t name = image_dynamic(image, DT_SONAME);
	uint64_t size = image_dynamic(image, DT_STRSZ);
	uint64_t offset;
	if (name == 0 || name >= size ||
	    !image_vaddr_to_offset(image, image_dynamic(image, DT_STRTAB) + name, &offset))
		return 0;

	struct cursor cursor = read_part(reader, offset, MIN(size - name, NAME_MAX + 1), "soname");
	const char *soname = cursor_string(&cursor);
	if (cursor.failed)
		return 0;
	image->soname = strdup(soname);
	return image->soname != NULL ? 0 : fail_memory();
}

static void find_build_id(struct header_reader *reader, uint64_t offset, uint64_t size,
			  uint64_t align)
{
	struct image *image = reader->image;
	if (image->build_id[0] != '\0' || size == 0)
		return;

	struct cursor cursor = read_part(reader, offset, size, "notes");
	struct note note;
	if (!parse_build_id(cursor, align == 8 ? 8 : 4, &note))
		return;
	text_format_hex(image->build_id, note.value, note.value_size);
	image->build_id_offset = offset + (uint64_t)(note.value - cursor.bytes);
}

/* Tries sections before segments, whose offsets in a debug file may be the stripped file's. */
static int read_build_id(struct header_reader *reader)
{
	const GElf_Shdr *usual = image_section_named(reader->image, ".note.gnu.build-id");
	if (usual != NULL)
		find_build_id(reader, usual->sh_offset, usual->sh_size, usual->sh_addralign);
	VECTOR_FOR(section, &reader->image->sections) {
		if (section->sh_type == SHT_NOTE && (section->sh_flags & SHF_ALLOC))
			find_build_id(reader, section->sh_offset, section->sh_size,
				      section->sh_addralign);
	}
	VECTOR_FOR(segment, &reader->image->segments) {
		if (segment->p_type == PT_NOTE)
			find_build_id(reader, segment->p_offset, segment->p_filesz,
				      segment->p_align);
	}
	return 0;
}

/*
 * The byte ranges that identify a build: the ELF header, the program headers and the build ID. A
 * range that lies beyond IMAGE_PREFIX_SIZE is empty.
 */
struct identity {
	struct file_range ranges[3];
};

/* Other bytes cannot be compared with memory: they may hold breakpoints or relocated data. */
static struct identity identity_of(const struct image *image)
{
	const GElf_Ehdr *header = &image->header;
	struct identity identity = { {
		{ 0, image->from_memory ? EI_NIDENT : header->e_ehsize },
		{ header->e_phoff, image->segments.count * header->e_phentsize },
		{ image->build_id_offset, strlen(image->build_id) / 2 },
	} };
	for (size_t i = 0; i < ARRAY_LEN(identity.ranges); i++) {
		if (!fits(identity.ranges[i].offset, identity.ranges[i].size, IMAGE_PREFIX_SIZE))
			identity.ranges[i] = (struct file_range){ 0 };
	}
	return identity;
}

/*
 * The ranges nearly always lie in the head of the pinned file, and then need no copy. Bytes beyond
 * the end of a small file are zeroes in memory too.
 */
static int keep_prefix(struct header_reader *reader)
{
	struct image *image = reader->image;
	const struct identity identity = identity_of(image);
	size_t size = EI_NIDENT;
	for (size_t i = 0; i < ARRAY_LEN(identity.ranges); i++)
		size = MAX(size, identity.ranges[i].offset + identity.ranges[i].size);

	size_t head_size;
	pinned_file_head(&image->pinned, &head_size);
	if (size <= head_size)
		return 0;

	image->prefix = calloc(1, size);
	if (image->prefix == NULL)
		return fail_memory();
	struct cursor cursor = read_range(reader, 0, MIN(size, image->pinned.size));
	if (!cursor.failed)
		memcpy(image->prefix, cursor.bytes, cursor.size);
	return 0;
}

bool headers_match_prefix(const struct image *image, const unsigned char bytes[IMAGE_PREFIX_SIZE])
{
	size_t head_size;
	const unsigned char *own = image->prefix ?: pinned_file_head(&image->pinned, &head_size);
	const struct identity identity = identity_of(image);
	for (size_t i = 0; i < ARRAY_LEN(identity.ranges); i++) {
		const struct file_range *part = &identity.ranges[i];
		if (memcmp(own + part->offset, bytes + part->offset, part->size) != 0)
			return false;
	}
	return true;
}

int headers_read(struct image *image, int fd)
{
	/* In this order, most steps find their bytes in the window. */
	static int (*const steps[])(struct header_reader *) = {
		read_file_header,    read_sections, read_debug_link, read_segments, read_dynamic,
		check_string_tables, read_soname,   read_build_id,   keep_prefix,
	};
	struct header_reader reader = { .image = image, .fd = fd };
	int error = 0;
	for (size_t i = 0; error == 0 && i < ARRAY_LEN(steps); i++)
		error = steps[i](&reader);
	free(reader.window.items);
	return reader.shortage < 0 ? fail_memory() : error;
}

void headers_free(struct image *image)
{
	free(image->segments.items);
	free(image->sections.items);
	free(image->dynamic.items);
	free(image->section_names);
	free(image->prefix);
	free(image->soname);
	free(image->debug_link);
}
