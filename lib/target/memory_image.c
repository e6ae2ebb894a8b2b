/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/memory_image.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"

#define MAX_VDSO    MIB
#define MAX_HEADERS (64 * KIB)
#define MAX_FILE    (16 * GIB) /* which is reserved, not used */
#define MAX_COPIED  GIB

/* The tables that symbols, versions and PLT names come from. */
static const int64_t table_tags[] = { DT_SYMTAB, DT_STRTAB,  DT_HASH,	DT_GNU_HASH, DT_VERSYM,
				      DT_VERDEF, DT_VERNEED, DT_JMPREL, DT_RELA,     DT_REL };

/* How much of a file to rebuild. Each includes those before it. */
enum parts {
	UP_TO_DYNAMIC, /* the headers, the notes and the shape of the dynamic section */
	UP_TO_TABLES,
	UP_TO_UNWIND_DATA
};

/* A file taking shape: each part is copied to the offset that it had. */
struct rebuild {
	enum parts parts;
	const struct memory *memory;
	struct image *headers; /* an image of the ELF and program headers alone */
	uint64_t bias;
	struct pinned_file file;
	VECTOR(uint64_t) tables; /* vaddrs */
	uint64_t copied;
};

static void rebuild_deinit(struct rebuild *rebuild)
{
	image_release(rebuild->headers);
	pinned_file_deinit(&rebuild->file);
	free(rebuild->tables.items);
}

static int fail_unreadable(uint64_t addr)
{
	return fail(EIO, "its memory at %#" PRIx64 " cannot be read", addr);
}

static int copy_start(const struct memory *memory, const struct mapping *mapping, size_t size,
		      struct pinned_file *pinned)
{
	int error = pinned_file_init_buffer(pinned, MIN(size, mapping->end - mapping->start));
	if (error == 0 && !memory_read(memory, mapping->start, pinned->buffer.bytes, pinned->size))
		return fail_unreadable(mapping->start);
	return error;
}

int memory_image_of_vdso(const struct memory *memory, const struct mapping *mapping,
			 struct image **image)
{
	CLEANUP(pinned_file_deinit) struct pinned_file pinned = { 0 };
	int error = copy_start(memory, mapping, MAX_VDSO, &pinned);
	return error < 0 ? error : image_adopt(&pinned, true, image);
}

/* Section headers are not loaded. Zero reads the same in either byte order. */
static void drop_sections(unsigned char *header)
{
	if (header[EI_CLASS] == ELFCLASS64) {
		memset(header + offsetof(Elf64_Ehdr, e_shoff), 0, sizeof(Elf64_Off));
		memset(header + offsetof(Elf64_Ehdr, e_shnum), 0, 2 * sizeof(Elf64_Half));
	} else {
		memset(header + offsetof(Elf32_Ehdr, e_shoff), 0, sizeof(Elf32_Off));
		memset(header + offsetof(Elf32_Ehdr, e_shnum), 0, 2 * sizeof(Elf32_Half));
	}
}

int memory_image_of_headers(const struct memory *memory, const struct mapping *header,
			    struct image **image)
{
	CLEANUP(pinned_file_deinit) struct pinned_file pinned = { 0 };
	int error = copy_start(memory, header, MAX_HEADERS, &pinned);
	if (error < 0)
		return error;
	if (pinned.size < sizeof(Elf64_Ehdr) || memcmp(pinned.buffer.bytes, ELFMAG, SELFMAG) != 0)
		return fail(ENOEXEC, "its memory holds no ELF header");

	drop_sections(pinned.buffer.bytes);
	return image_adopt(&pinned, true, image);
}

static int start_file(struct rebuild *rebuild, const struct mapping *header)
{
	const struct image *headers = rebuild->headers;
	uint64_t size = 0;
	VECTOR_FOR(segment, &headers->segments) {
		if (segment->p_type != PT_LOAD)
			continue;
		if (!fits(segment->p_offset, segment->p_filesz, MAX_FILE))
			return fail(ENOEXEC, "the program headers in its memory are damaged");
		size = MAX(size, segment->p_offset + segment->p_filesz);
	}
	const GElf_Phdr *first = image_segment_of_type(headers, PT_LOAD);
	uint64_t table_size = headers->segments.count * headers->header.e_phentsize;
	if (first == NULL || size < sizeof(Elf64_Ehdr) ||
	    !fits(headers->header.e_phoff, table_size, MIN(size, headers->pinned.size)))
		return fail(ENOEXEC, "the program headers in its memory are damaged");

	int error = pinned_file_init_buffer(&rebuild->file, size);
	if (error < 0)
		return error;

	size_t used = MAX(headers->header.e_phoff + table_size, sizeof(Elf32_Ehdr));
	memcpy(rebuild->file.buffer.bytes, headers->pinned.buffer.bytes, used);
	rebuild->bias = header->start - (first->p_vaddr - first->p_offset);
	return pinned_file_note_filled(&rebuild->file, 0, used);
}

/* Returns where `*size` bytes at `vaddr` go, cut to their segment; NULL if none holds them. */
static unsigned char *place_of(const struct rebuild *rebuild, uint64_t vaddr, uint64_t *size)
{
	const GElf_Phdr *segment = image_segment_at(rebuild->headers, vaddr);
	if (segment == NULL)
		return NULL;
	uint64_t skip = vaddr - segment->p_vaddr;
	*size = MIN(*size, segment->p_filesz - skip);
	return (unsigned char *)rebuild->file.buffer.bytes + segment->p_offset + skip;
}

static int fetch(struct rebuild *rebuild, uint64_t vaddr, unsigned char *place, uint64_t size)
{
	rebuild->copied += size;
	if (rebuild->copied > MAX_COPIED)
		return fail(EFBIG, "the tables in its memory are larger than 1 GiB");
	if (!memory_read(rebuild->memory, rebuild->bias + vaddr, place, size))
		return fail_unreadable(rebuild->bias + vaddr);
	return pinned_file_note_filled(
		&rebuild->file, (size_t)(place - (unsigned char *)rebuild->file.buffer.bytes),
		size);
}

static int copy(struct rebuild *rebuild, uint64_t vaddr, uint64_t size)
{
	unsigned char *place = place_of(rebuild, vaddr, &size);
	return place != NULL ? fetch(rebuild, vaddr, place, size) : 0;
}

static bool is_table_tag(uint64_t tag)
{
	for (size_t i = 0; i < ARRAY_LEN(table_tags); i++) {
		if (tag == (uint64_t)table_tags[i])
			return true;
	}
	return false;
}

/* glibc adds the bias to some pointers in place; musl to none. */
static uint64_t as_linked(const struct rebuild *rebuild, uint64_t tag, uint64_t value)
{
	if (tag == DT_DEBUG)
		return 0;
	bool moved = (is_table_tag(tag) || tag == DT_PLTGOT) && value >= rebuild->bias &&
		     image_segment_at(rebuild->headers, value - rebuild->bias) != NULL;
	return moved ? value - rebuild->bias : value;
}

static void store_word(unsigned char *place, uint64_t value, size_t word_size)
{
	memcpy(place, word_size == 8 ? (const void *)&value : &(uint32_t){ (uint32_t)value },
	       word_size);
}

static int copy_dynamic(struct rebuild *rebuild, const GElf_Phdr *segment)
{
	uint64_t size = MIN(segment->p_filesz, MIB);
	unsigned char *place = place_of(rebuild, segment->p_vaddr, &size);
	if (place == NULL)
		return 0;

	int error = fetch(rebuild, segment->p_vaddr, place, size);
	size_t word = image_word_size(rebuild->headers);
	struct cursor cursor = image_cursor(rebuild->headers, place, size);
	while (error == 0 && cursor_left(&cursor) >= 2 * word) {
		uint64_t tag = cursor_uint(&cursor, word);
		uint64_t value = as_linked(rebuild, tag, cursor_uint(&cursor, word));
		store_word(place + cursor.position - word, value, word);

		/* No entry may lead to a table that is left out. This tag has no meaning. */
		if (rebuild->parts < UP_TO_TABLES && tag != DT_NULL && tag != DT_DEBUG)
			store_word(place + cursor.position - 2 * word, DT_LOOS, word);
		if (is_table_tag(tag) && rebuild->tables.count < 2 * ARRAY_LEN(table_tags))
			error = VECTOR_PUSH(&rebuild->tables, value);
	}
	return error;
}

/* Few tables state their size, but none runs into the next. */
static int copy_tables(struct rebuild *rebuild)
{
	VECTOR_FOR(table, &rebuild->tables) {
		uint64_t end = UINT64_MAX;
		VECTOR_FOR(other, &rebuild->tables) {
			if (*other > *table)
				end = MIN(end, *other);
		}
		int error = copy(rebuild, *table, end - *table);
		if (error < 0)
			return error;
	}
	return 0;
}

/*
 * .eh_frame lies before or after its header, which points to it; both are near their segment's end.
 */
static int copy_unwind_data(struct rebuild *rebuild, const GElf_Phdr *segment)
{
	struct {
		uint8_t encodings[4];
		int32_t distance;
	} header;
	uint64_t start = segment->p_vaddr;
	if (memory_read(rebuild->memory, rebuild->bias + start, &header, sizeof(header)) &&
	    header.distance < 0)
		start += sizeof(header.encodings) + (uint64_t)(int64_t)header.distance;
	return copy(rebuild, start, UINT64_MAX);
}

static int copy_parts(struct rebuild *rebuild)
{
	int error = 0;
	VECTOR_FOR(segment, &rebuild->headers->segments) {
		if (segment->p_type == PT_DYNAMIC)
			error = copy_dynamic(rebuild, segment);
		else if (segment->p_type == PT_NOTE || segment->p_type == PT_INTERP)
			error = copy(rebuild, segment->p_vaddr, segment->p_filesz);
		else if (segment->p_type == PT_GNU_EH_FRAME && rebuild->parts >= UP_TO_UNWIND_DATA)
			error = copy_unwind_data(rebuild, segment);
		if (error < 0)
			return error;
	}
	return rebuild->parts >= UP_TO_TABLES ? copy_tables(rebuild) : 0;
}

static int rebuild_parts(const struct memory *memory, const struct mapping *header,
			 enum parts parts, struct image **image)
{
	CLEANUP(rebuild_deinit) struct rebuild rebuild = { .memory = memory, .parts = parts };
	int error = memory_image_of_headers(memory, header, &rebuild.headers);
	if (error == 0)
		error = start_file(&rebuild, header);
	if (error == 0)
		error = copy_parts(&rebuild);
	return error < 0 ? error : image_adopt(&rebuild.file, true, image);
}

int memory_image_rebuild(const struct memory *memory, const struct mapping *header,
			 struct image **image)
{
	return rebuild_parts(memory, header, UP_TO_UNWIND_DATA, image);
}

int memory_image_salvage(const struct memory *memory, const struct mapping *header,
			 struct image **image)
{
	static const enum parts most_first[] = { UP_TO_UNWIND_DATA, UP_TO_TABLES, UP_TO_DYNAMIC };
	for (size_t i = 0; i < ARRAY_LEN(most_first); i++) {
		int error = rebuild_parts(memory, header, most_first[i], image);
		if (error == 0 || error_is_shortage(error))
			return error;
	}
	return memory_image_of_headers(memory, header, image);
}
