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
#define MAX_SMALL_PART MIB

struct reading {
	struct image *image;
	Elf *elf;
	int fd;
	int shortage; /* libelf reports a failed allocation just as it does damage */
};

/* Notes a failure of libelf, on a part that we can do without. */
static void pass_over(struct reading *reading, const char *part)
{
	if (errno == ENOMEM)
		reading->shortage = fail_memory();
	/* An image from memory has only some of its parts. */
	if (!reading->image->from_memory)
		log_line("%s: damaged %s", image_label(reading->image), part);
}

static Elf_Data *read_part(struct reading *reading, uint64_t offset, uint64_t size, Elf_Type type,
			   const char *part)
{
	errno = 0;
	Elf_Data *data = NULL;
	if (size <= MAX_SMALL_PART && fits(offset, size, reading->image->pinned.size))
		data = elf_getdata_rawchunk(reading->elf, (int64_t)offset, size, type);
	if (data == NULL)
		pass_over(reading, part);
	return data;
}

/* Bytes that cannot be read stay as they were. */
static void read_bytes(const struct reading *reading, uint64_t offset, void *buffer, size_t size)
{
	if (reading->fd >= 0)
		io_read_at(reading->fd, buffer, size, offset);
	else
		pinned_file_read(&reading->image->pinned, offset, buffer, size);
}

static int fail_libelf(const struct image *image, const char *problem)
{
	return errno == ENOMEM ? fail_memory()
			       : fail(ENOEXEC, "%s %s", image_label(image), problem);
}

static int read_segments(struct reading *reading)
{
	struct image *image = reading->image;
	size_t count;
	if (elf_getphdrnum(reading->elf, &count) < 0 || count > MAX_SEGMENTS)
		return fail_libelf(image, "has damaged program headers");

	int error = VECTOR_RESERVE(&image->segments, count);
	for (size_t i = 0; error == 0 && i < count; i++) {
		GElf_Phdr *segment = &image->segments.items[image->segments.count++];
		if (gelf_getphdr(reading->elf, (int)i, segment) == NULL)
			error = fail_libelf(image, "has damaged program headers");
	}
	return error;
}

static int read_section_names(struct reading *reading)
{
	struct image *image = reading->image;
	size_t index;
	if (elf_getshdrstrndx(reading->elf, &index) < 0 || index >= image->sections.count)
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
	read_bytes(reading, section->sh_offset, image->section_names, section->sh_size);
	return 0;
}

static int read_sections(struct reading *reading)
{
	struct image *image = reading->image;
	image->sections_damaged = image->header.e_shoff != 0;
	size_t count;
	if (elf_getshdrnum(reading->elf, &count) < 0 || count == 0) {
		if (image->sections_damaged)
			pass_over(reading, "section headers");
		return 0;
	}
	int error = VECTOR_RESERVE(&image->sections, count);
	if (error < 0)
		return error;

	for (size_t i = 0; i < count; i++) {
		if (gelf_getshdr(elf_getscn(reading->elf, i), &image->sections.items[i]) == NULL) {
			pass_over(reading, "section headers");
			return 0;
		}
	}
	image->sections.count = count;
	image->sections_damaged = false;
	return read_section_names(reading);
}

/* The last name in a string table that is cut short would be a wrong one, so it is disowned. */
static int check_string_tables(struct reading *reading)
{
	struct image *image = reading->image;
	VECTOR_FOR(section, &image->sections) {
		if ((section->sh_type != SHT_SYMTAB && section->sh_type != SHT_DYNSYM) ||
		    section->sh_link >= image->sections.count)
			continue;

		const GElf_Shdr *strings = &image->sections.items[section->sh_link];
		char last = '\0';
		read_bytes(reading, strings->sh_offset + strings->sh_size - 1, &last, 1);
		if (last != '\0')
			section->sh_link = SHN_UNDEF;
	}
	return 0;
}

static int read_dynamic(struct reading *reading)
{
	struct image *image = reading->image;
	const GElf_Phdr *segment = image_segment_of_type(image, PT_DYNAMIC);
	if (segment == NULL || segment->p_filesz == 0)
		return 0;

	/* A debug file may keep the segment's header, though its bytes are gone. */
	if (image->sections.count > 0 && image_section_of_type(image, SHT_DYNAMIC) == NULL &&
	    image_section_of_type(image, SHT_SYMTAB) != NULL)
		return 0;

	Elf_Data *data = read_part(reading, segment->p_offset, segment->p_filesz, ELF_T_DYN,
				   "dynamic section");
	GElf_Dyn entry;
	int error = 0;
	for (int i = 0; error == 0 && gelf_getdyn(data, i, &entry) && entry.d_tag != DT_NULL; i++)
		error = VECTOR_PUSH(&image->dynamic, entry);
	return error;
}

static int read_soname(struct reading *reading)
{
	struct image *image = reading->image;
	uint64_t name = image_dynamic(image, DT_SONAME);
	uint64_t size = image_dynamic(image, DT_STRSZ);
	uint64_t offset;
	if (name == 0 || name >= size ||
	    !image_vaddr_to_offset(image, image_dynamic(image, DT_STRTAB) + name, &offset))
		return 0;

	Elf_Data *data =
		read_part(reading, offset, MIN(size - name, NAME_MAX + 1), ELF_T_BYTE, "soname");
	if (data == NULL || memchr(data->d_buf, '\0', data->d_size) == NULL)
		return 0;
	image->soname = strdup(data->d_buf);
	return image->soname != NULL ? 0 : fail_memory();
}

static void find_build_id(struct reading *reading, uint64_t offset, uint64_t size, uint64_t align)
{
	struct image *image = reading->image;
	if (image->build_id[0] != '\0' || size == 0)
		return;

	Elf_Data *data =
		read_part(reading, offset, size, align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR, "notes");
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

/* Sections come first: in a debug file, the segments' offsets may be those of the original. */
static int read_build_id(struct reading *reading)
{
	const GElf_Shdr *usual = image_section_named(reading->image, ".note.gnu.build-id");
	if (usual != NULL)
		find_build_id(reading, usual->sh_offset, usual->sh_size, usual->sh_addralign);
	VECTOR_FOR(section, &reading->image->sections) {
		if (section->sh_type == SHT_NOTE && (section->sh_flags & SHF_ALLOC))
			find_build_id(reading, section->sh_offset, section->sh_size,
				      section->sh_addralign);
	}
	VECTOR_FOR(segment, &reading->image->segments) {
		if (segment->p_type == PT_NOTE)
			find_build_id(reading, segment->p_offset, segment->p_filesz,
				      segment->p_align);
	}
	return 0;
}

static int read_debug_link(struct reading *reading)
{
	struct image *image = reading->image;
	const GElf_Shdr *section = image_section_named(image, ".gnu_debuglink");
	if (section == NULL)
		return 0;

	Elf_Data *data =
		read_part(reading, section->sh_offset, section->sh_size, ELF_T_BYTE, "debug link");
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

/* The parts of a file's start that tell which build it is. Any that lie further in are empty. */
struct marks {
	struct filled_part parts[3];
};

/* The rest of the first page may be code with breakpoints in it, or relocated data. */
static struct marks marks_of(const struct image *image)
{
	const GElf_Ehdr *header = &image->header;
	struct marks marks = { {
		{ 0, image->from_memory ? EI_NIDENT : header->e_ehsize },
		{ header->e_phoff, image->segments.count * header->e_phentsize },
		{ image->build_id_offset, strlen(image->build_id) / 2 },
	} };
	for (size_t i = 0; i < ARRAY_LEN(marks.parts); i++) {
		if (!fits(marks.parts[i].offset, marks.parts[i].size, IMAGE_PREFIX_SIZE))
			marks.parts[i] = (struct filled_part){ 0 };
	}
	return marks;
}

static int keep_prefix(struct image *image, const unsigned char bytes[IMAGE_PREFIX_SIZE])
{
	const struct marks marks = marks_of(image);
	size_t size = EI_NIDENT;
	for (size_t i = 0; i < ARRAY_LEN(marks.parts); i++)
		size = MAX(size, marks.parts[i].offset + marks.parts[i].size);

	image->prefix = malloc(size);
	if (image->prefix == NULL)
		return fail_memory();
	memcpy(image->prefix, bytes, size);
	return 0;
}

bool headers_agree(const struct image *image, const unsigned char bytes[IMAGE_PREFIX_SIZE])
{
	const struct marks marks = marks_of(image);
	for (size_t i = 0; i < ARRAY_LEN(marks.parts); i++) {
		const struct filled_part *part = &marks.parts[i];
		if (memcmp(image->prefix + part->offset, bytes + part->offset, part->size) != 0)
			return false;
	}
	return true;
}

/*
 * libelf allocates by the section count before we can see it. A count that does not fit the ELF
 * header is in the first section header, where a sparse file could make it any size.
 */
static int check_section_count(const struct reading *reading, const unsigned char *prefix)
{
	const struct image *image = reading->image;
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

	read_bytes(reading, table, bytes, sizeof(bytes));
	cursor_seek(&cursor, wide ? offsetof(Elf64_Shdr, sh_size) : offsetof(Elf32_Shdr, sh_size));
	uint64_t count = cursor_uint(&cursor, word);
	if (count > MAX_SECTIONS && count <= image->pinned.size / sizeof(Elf32_Shdr))
		return fail(ENOEXEC, "%s has more than %zu sections", image_label(image),
			    MAX_SECTIONS);
	return 0;
}

static int read_parts(struct reading *reading)
{
	static int (*const steps[])(struct reading *) = {
		read_segments, read_sections, check_string_tables, read_dynamic,
		read_soname,   read_build_id, read_debug_link,
	};
	if (elf_kind(reading->elf) != ELF_K_ELF ||
	    gelf_getehdr(reading->elf, &reading->image->header) == NULL)
		return fail_libelf(reading->image, "is not an ELF file");

	for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
		errno = 0;
		int error = steps[i](reading);
		if (error < 0)
			return error;
	}
	return reading->shortage;
}

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

int headers_read(struct image *image, int fd)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	pthread_once(&once, start_libelf);

	struct reading reading = { .image = image, .fd = fd };
	unsigned char prefix[IMAGE_PREFIX_SIZE] = { 0 };
	read_bytes(&reading, 0, prefix, MIN(sizeof(prefix), image->pinned.size));
	int error = check_section_count(&reading, prefix);
	if (error < 0)
		return error;

	/* ELF_C_READ uses pread(), which a shrinking file cannot turn into SIGBUS. */
	errno = 0;
	reading.elf = fd >= 0 ? elf_begin(fd, ELF_C_READ, NULL)
			      : elf_memory(image->pinned.buffer.bytes, image->pinned.size);
	error = read_parts(&reading);
	elf_end(reading.elf);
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
