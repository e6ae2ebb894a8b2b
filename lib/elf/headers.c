/* SPDX-License-Identifier: BSD-2-Clause */
#include "elf/headers.h"

#include <limits.h>
#include <string.h>

#include "base/error.h"
#include "base/io.h"
#include "base/log.h"
#include "base/text.h"

/* A linked file has tens of sections and segments, and a few KiB of notes and dynamic entries. */
#define MAX_SEGMENTS   4096
#define MAX_SECTIONS   ((size_t)1 << 20)
#define MAX_NAMES      (64 * MIB)
#define MAX_RANGE_SIZE MIB

struct header_reader {
	struct image *image;
	Elf *elf;
	int fd;
	int shortage; /* -ENOMEM if an optional read ran out of memory, or 0 */
};

/* Notes that libelf could not read an optional part. Only errno tells damage from a shortage. */
static void note_damage(struct header_reader *reader, const char *part)
{
	if (errno == ENOMEM)
		reader->shortage = fail_memory();
	/* An image from memory has only some of its parts. */
	if (!reader->image->from_memory)
		log_line("%s: damaged %s", image_label(reader->image), part);
}

static Elf_Data *read_range(struct header_reader *reader, uint64_t offset, uint64_t size,
			    Elf_Type type, const char *part)
{
	errno = 0;
	Elf_Data *data = NULL;
	if (size <= MAX_RANGE_SIZE && fits(offset, size, reader->image->pinned.size))
		data = elf_getdata_rawchunk(reader->elf, (int64_t)offset, size, type);
	if (data == NULL)
		note_damage(reader, part);
	return data;
}

/* Ignores errors: where the file cannot be read, `buffer` keeps its old contents. */
static void read_bytes(const struct header_reader *reader, uint64_t offset, void *buffer,
		       size_t size)
{
	if (reader->fd >= 0)
		io_read_at(reader->fd, buffer, size, offset);
	else
		pinned_file_read(&reader->image->pinned, offset, buffer, size);
}

static int fail_libelf(const struct image *image, const char *problem)
{
	return errno == ENOMEM ? fail_memory()
			       : fail(ENOEXEC, "%s %s", image_label(image), problem);
}

static int read_segments(struct header_reader *reader)
{
	struct image *image = reader->image;
	size_t count;
	if (elf_getphdrnum(reader->elf, &count) < 0 || count > MAX_SEGMENTS)
		return fail_libelf(image, "has damaged program headers");

	int error = VECTOR_RESERVE(&image->segments, count);
	for (size_t i = 0; error == 0 && i < count; i++) {
		GElf_Phdr *segment = &image->segments.items[image->segments.count++];
		if (gelf_getphdr(reader->elf, (int)i, segment) == NULL)
			error = fail_libelf(image, "has damaged program headers");
	}
	return error;
}

static int read_section_names(struct header_reader *reader)
{
	struct image *image = reader->image;
	size_t index;
	if (elf_getshdrstrndx(reader->elf, &index) < 0 || index >= image->sections.count)
		return 0;

	const GElf_Shdr *section = &image->sections.items[index];
	if (section->sh_size > MAX_NAMES ||
	    !fits(section->sh_offset, section->sh_size, image->pinned.size)) {
		log_line("%s: damaged section names", image_label(image));
		return 0;
	}
	image->section_names = calloc(1, section->sh_size + 1);
	if (image->section_names == NULL)
		return fail_memory();

	image->section_names_size = section->sh_size;
	read_bytes(reader, section->sh_offset, image->section_names, section->sh_size);
	return 0;
}

static int read_sections(struct header_reader *reader)
{
	struct image *image = reader->image;
	image->sections_damaged = image->header.e_shoff != 0;
	size_t count;
	if (elf_getshdrnum(reader->elf, &count) < 0 || count == 0) {
		if (image->sections_damaged)
			note_damage(reader, "section headers");
		return 0;
	}
	int error = VECTOR_RESERVE(&image->sections, count);
	if (error < 0)
		return error;

	for (size_t i = 0; i < count; i++) {
		if (gelf_getshdr(elf_getscn(reader->elf, i), &image->sections.items[i]) == NULL) {
			note_damage(reader, "section headers");
			return 0;
		}
	}
	image->sections.count = count;
	image->sections_damaged = false;
	return read_section_names(reader);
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
		char last = '\0';
		read_bytes(reader, strings->sh_offset + strings->sh_size - 1, &last, 1);
		if (last != '\0')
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

	Elf_Data *data = read_range(reader, segment->p_offset, segment->p_filesz, ELF_T_DYN,
				    "dynamic section");
	GElf_Dyn entry;
	int error = 0;
	for (int i = 0; error == 0 && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		error = VECTOR_PUSH(&image->dynamic, entry);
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

	Elf_Data *data =
		read_range(reader, offset, MIN(size - name, NAME_MAX + 1), ELF_T_BYTE, "soname");
	if (data == NULL || memchr(data->d_buf, '\0', data->d_size) == NULL)
		return 0;
	image->soname = strdup(data->d_buf);
	return image->soname != NULL ? 0 : fail_memory();
}

static void find_build_id(struct header_reader *reader, uint64_t offset, uint64_t size,
			  uint64_t align)
{
	struct image *image = reader->image;
	if (image->build_id[0] != '\0' || size == 0)
		return;

	Elf_Data *data =
		read_range(reader, offset, size, align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR, "notes");
	GElf_Nhdr note;
	size_t name;
	size_t value;
	for (size_t at = 0; data != NULL && (at = gelf_getnote(data, at, &note, &name, &value));) {
		const unsigned char *bytes = data->d_buf;
		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof("GNU") ||
		    memcmp(bytes + name, "GNU", sizeof("GNU")) != 0 || note.n_descsz > MAX_BUILD_ID)
			continue;

		text_format_hex(image->build_id, bytes + value, note.n_descsz);
		image->build_id_offset = offset + value;
		return;
	}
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

static int read_debug_link(struct header_reader *reader)
{
	struct image *image = reader->image;
	const GElf_Shdr *section = image_section_named(image, ".gnu_debuglink");
	if (section == NULL)
		return 0;

	Elf_Data *data =
		read_range(reader, section->sh_offset, section->sh_size, ELF_T_BYTE, "debug link");
	if (data == NULL)
		return 0;

	struct cursor cursor = image_cursor(image, data->d_buf, data->d_size);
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

static int keep_prefix(struct image *image, const unsigned char bytes[IMAGE_PREFIX_SIZE])
{
	const struct identity identity = identity_of(image);
	size_t size = EI_NIDENT;
	for (size_t i = 0; i < ARRAY_LEN(identity.ranges); i++)
		size = MAX(size, identity.ranges[i].offset + identity.ranges[i].size);

	image->prefix = malloc(size);
	if (image->prefix == NULL)
		return fail_memory();
	memcpy(image->prefix, bytes, size);
	return 0;
}

bool headers_match_prefix(const struct image *image, const unsigned char bytes[IMAGE_PREFIX_SIZE])
{
	const struct identity identity = identity_of(image);
	for (size_t i = 0; i < ARRAY_LEN(identity.ranges); i++) {
		const struct file_range *part = &identity.ranges[i];
		if (memcmp(image->prefix + part->offset, bytes + part->offset, part->size) != 0)
			return false;
	}
	return true;
}

/*
 * libelf allocates memory for every section before we can check the count, so check it by hand
 * first. A count too large for the ELF header is stored in the first section header, and a sparse
 * file could back any value there.
 */
static int check_section_count(const struct header_reader *reader, const unsigned char *prefix)
{
	const struct image *image = reader->image;
	unsigned char bytes[sizeof(Elf64_Ehdr)];
	memcpy(bytes, prefix, sizeof(bytes));

	bool wide = bytes[EI_CLASS] == ELFCLASS64;
	size_t word = wide ? 8 : 4;
	struct cursor cursor = { .bytes = bytes,
				 .size = sizeof(bytes),
				 .big_endian = bytes[EI_DATA] == ELFDATA2MSB };
	cursor_seek(&cursor, wide ? offsetof(Elf64_Ehdr, e_shoff) : offsetof(Elf32_Ehdr, e_shoff));
	uint64_t table = cursor_uint(&cursor, word);
	cursor_seek(&cursor, wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum));
	if (memcmp(bytes, ELFMAG, SELFMAG) != 0 || table == 0 || cursor_uint(&cursor, 2) != 0)
		return 0;

	read_bytes(reader, table, bytes, sizeof(bytes));
	cursor_seek(&cursor, wide ? offsetof(Elf64_Shdr, sh_size) : offsetof(Elf32_Shdr, sh_size));
	uint64_t count = cursor_uint(&cursor, word);
	if (count > MAX_SECTIONS && count <= image->pinned.size / sizeof(Elf32_Shdr))
		return fail(ENOEXEC, "%s has more than %zu sections", image_label(image),
			    MAX_SECTIONS);
	return 0;
}

static int read_all_headers(struct header_reader *reader)
{
	static int (*const steps[])(struct header_reader *) = {
		read_segments, read_sections, check_string_tables, read_dynamic,
		read_soname,   read_build_id, read_debug_link,
	};
	if (elf_kind(reader->elf) != ELF_K_ELF ||
	    gelf_getehdr(reader->elf, &reader->image->header) == NULL)
		return fail_libelf(reader->image, "is not an ELF file");

	for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
		errno = 0;
		int error = steps[i](reader);
		if (error < 0)
			return error;
	}
	return reader->shortage;
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

int headers_read(struct image *image, int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start_libelf);

	struct header_reader reader = { .image = image, .fd = fd };
	unsigned char prefix[IMAGE_PREFIX_SIZE] = { 0 };
	read_bytes(&reader, 0, prefix, MIN(sizeof(prefix), image->pinned.size));
	int error = check_section_count(&reader, prefix);
	if (error < 0)
		return error;

	/* ELF_C_READ uses pread(), which a shrinking file cannot turn into SIGBUS. */
	errno = 0;
	reader.elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL)
			     : elf_memory(image->pinned.buffer.bytes, image->pinned.size);
	error = read_all_headers(&reader);
	elf_end(reader.elf);
	return error < 0 ? error : keep_prefix(image, prefix);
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
