/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The function table that Go's runtime keeps for tracebacks, and that stripping cannot remove. This
 * reads the layout of Go 1.18 and later, whose addresses count from runtime.text.
 */
#include <string.h>

#include "base/error.h"
#include "symbols/providers/provider.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

#define MAX_SECTION GIB

/* The header is 8 bytes, and then these words. */
enum header_word {
	FUNCTION_COUNT,
	FILE_COUNT,
	TEXT_START,
	NAMES_OFFSET,
	UNITS_OFFSET,
	FILES_OFFSET,
	PC_TABLES_OFFSET,
	FUNCTIONS_OFFSET,
	HEADER_WORDS
};

/* Words of runtime.moduledata */
enum {
	MODULE_HEADER = 0,
	MODULE_NAMES = 1,
	MODULE_TEXT = 22
};

/* Bytes into runtime._func */
enum {
	FUNC_ENTRY = 0,
	FUNC_NAME = 4,
	FUNC_SP_TABLE = 16
};

struct go_table {
	const struct image *image;
	struct cursor bytes; /* from the header to the end of its section */
	uint64_t vaddr;
	uint64_t file_offset;
	uint64_t header[HEADER_WORDS];
	uint64_t quantum; /* the size of the shortest instruction */
};

static uint64_t uint_at(struct cursor *cursor, uint64_t position, size_t size)
{
	cursor_seek(cursor, position);
	return cursor_uint(cursor, size);
}

static GElf_Shdr as_section(const GElf_Phdr *segment)
{
	return (GElf_Shdr){ .sh_addr = segment->p_vaddr,
			    .sh_offset = segment->p_offset,
			    .sh_size = segment->p_filesz };
}

static int read_section(const struct image *image, const GElf_Shdr *section, void *bytes)
{
	if (section->sh_size > MAX_SECTION)
		return fail(EFBIG, "%s is larger than 1 GiB", image_section_name(image, section));
	return pinned_file_read_new(&image->pinned, section->sh_offset, section->sh_size, bytes);
}

/* Parses the header at the start of `go->bytes`. Returns whether it is valid. */
static bool parse_header(struct go_table *go)
{
	struct cursor *bytes = &go->bytes;
	size_t word = image_word_size(go->image);
	uint64_t magic = cursor_uint(bytes, 4);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || cursor_uint(bytes, 2) != 0)
		return false;

	go->quantum = cursor_uint(bytes, 1);
	if (cursor_uint(bytes, 1) != word || go->quantum == 0 || go->quantum > 4)
		return false;
	for (size_t i = 0; i < HEADER_WORDS; i++)
		go->header[i] = cursor_uint(bytes, word);
	for (size_t i = NAMES_OFFSET; i < FUNCTIONS_OFFSET; i++) {
		if (go->header[i] > go->header[i + 1])
			return false;
	}
	uint64_t count = go->header[FUNCTION_COUNT];
	return !bytes->failed && go->header[NAMES_OFFSET] >= bytes->position && count > 0 &&
	       count < MAX_ROWS && fits(go->header[FUNCTIONS_OFFSET], count * 8 + 4, bytes->size);
}

/* An external linker merges the table into .data.rel.ro, where it has to be searched for. */
static bool find_header(struct go_table *go, const GElf_Shdr *section, const char *bytes)
{
	for (uint64_t at = 0; at < section->sh_size; at += 4) {
		go->bytes = image_cursor(go->image, bytes + at, section->sh_size - at);
		go->vaddr = section->sh_addr + at;
		go->file_offset = section->sh_offset + at;
		if (parse_header(go))
			return true;
	}
	return false;
}

/* In a 64-bit PIE, some linkers leave a pointer zero, with its value in a relocation only. */
static int relocate(const struct image *image, uint64_t vaddr, unsigned char *bytes, size_t size)
{
	const GElf_Shdr *section = image_section_named(image, ".rela.dyn");
	if (section == NULL)
		section = image_section_named(image, ".rela");
	if (section == NULL || image_word_size(image) != 8)
		return 0;

	AUTO_FREE void *records = NULL;
	int error = read_section(image, section, &records);
	struct cursor cursor = image_cursor(image, records, section->sh_size);
	while (error == 0 && cursor_left(&cursor) >= sizeof(Elf64_Rela)) {
		uint64_t offset = cursor_uint(&cursor, 8) - vaddr;
		uint64_t info = cursor_uint(&cursor, 8);
		const void *addend = cursor_bytes(&cursor, 8);
		if (ELF64_R_SYM(info) == 0 && fits(offset, 8, size))
			memcpy(bytes + offset, addend, 8);
	}
	return error;
}

/*
 * Searches a section for runtime.moduledata, and reads runtime.text from it. That structure is
 * recognized by its first two words, which point to the table's header and to its names.
 */
static int find_text_in(const struct go_table *go, const GElf_Shdr *section, uint64_t *text)
{
	if (section == NULL || *text != 0)
		return 0;

	AUTO_FREE unsigned char *bytes = NULL;
	int error = read_section(go->image, section, &bytes);
	if (error == 0)
		error = relocate(go->image, section->sh_addr, bytes, section->sh_size);
	if (error < 0)
		return error;

	size_t word = image_word_size(go->image);
	struct cursor cursor = image_cursor(go->image, bytes, section->sh_size);
	for (uint64_t at = 0; *text == 0 && !cursor.failed; at += word) {
		if (uint_at(&cursor, at + MODULE_HEADER * word, word) == go->vaddr &&
		    uint_at(&cursor, at + MODULE_NAMES * word, word) ==
			    go->vaddr + go->header[NAMES_OFFSET])
			*text = uint_at(&cursor, at + MODULE_TEXT * word, word);
	}
	return 0;
}

/* Finds runtime.text. The start of .text will not do, because with cgo, C code comes first. */
static int find_text(const struct go_table *go, uint64_t *text)
{
	*text = go->header[TEXT_START];
	int error = find_text_in(go, image_section_named(go->image, ".go.module"), text);
	if (error == 0)
		error = find_text_in(go, image_section_named(go->image, ".noptrdata"), text);
	VECTOR_FOR(segment, &go->image->segments) {
		GElf_Shdr range = as_section(segment);
		if (error == 0 && segment->p_type == PT_LOAD && (segment->p_flags & PF_W))
			error = find_text_in(go, &range, text);
	}
	if (error == 0 && *text == 0)
		return fail(ENOEXEC, "runtime.text cannot be found");
	return error;
}

static uint64_t varint(struct cursor *cursor)
{
	uint64_t value = 0;
	for (unsigned shift = 0; shift < 35; shift += 7) {
		uint64_t byte = cursor_uint(cursor, 1);
		value |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return value;
}

/*
 * Returns a function's size. `room`, the distance to the next function, includes padding. The
 * function's table of stack depths, which has pairs of a depth change and a code length, ends
 * exactly where its code does. `budget` bounds the work on damaged tables that never end.
 */
static uint64_t code_size(const struct go_table *go, uint64_t sp_table, uint64_t room,
			  uint64_t *budget)
{
	struct cursor cursor = go->bytes;
	cursor_seek(&cursor, go->header[PC_TABLES_OFFSET] + sp_table);
	uint64_t size = 0;
	for (; sp_table != 0 && size < room && *budget != 0 && !cursor.failed; --*budget) {
		if (varint(&cursor) == 0 && size > 0)
			return size;
		size += varint(&cursor) * go->quantum;
	}
	return room;
}

static uint16_t section_number_at(const struct image *image, uint64_t vaddr)
{
	if (image->sections.count == 0)
		return 1;
	VECTOR_FOR(section, &image->sections) {
		size_t number = (size_t)(section - image->sections.items);
		if ((section->sh_flags & SHF_EXECINSTR) && number < SHN_LORESERVE &&
		    vaddr - section->sh_addr < section->sh_size)
			return (uint16_t)number;
	}
	return SHN_UNDEF;
}

static int convert(struct go_table *go, uint64_t text, Elf64_Sym *rows)
{
	struct cursor *bytes = &go->bytes;
	uint64_t functions = go->header[FUNCTIONS_OFFSET];
	uint64_t names_size = go->header[UNITS_OFFSET] - go->header[NAMES_OFFSET];
	uint64_t budget = 16 * bytes->size;
	uint16_t section = section_number_at(go->image, text + uint_at(bytes, functions, 4));

	for (uint64_t i = 0; i < go->header[FUNCTION_COUNT]; i++) {
		uint64_t entry = uint_at(bytes, functions + 8 * i, 4);
		uint64_t record = functions + cursor_uint(bytes, 4);
		uint64_t next = cursor_uint(bytes, 4);
		uint64_t name = uint_at(bytes, record + FUNC_NAME, 4);
		uint64_t sp_table = uint_at(bytes, record + FUNC_SP_TABLE, 4);
		if (uint_at(bytes, record + FUNC_ENTRY, 4) != entry || bytes->failed ||
		    next < entry || name >= names_size || section == SHN_UNDEF ||
		    image_segment_at(go->image, text + entry) == NULL)
			return fail(ENOEXEC, "its function number %zu is damaged", (size_t)i);

		/*
		 * In ELF, name offset 0 means no name, so our string table starts one byte early.
		 */
		rows[i] = (Elf64_Sym){ .st_name = (uint32_t)name + 1,
				       .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
				       .st_shndx = section,
				       .st_value = text + entry,
				       .st_size = code_size(go, sp_table, next - entry, &budget) };
	}
	return 0;
}

static const GElf_Shdr *find_section(const struct image *image)
{
	const GElf_Shdr *section = image_section_named(image, ".gopclntab");
	if (section == NULL)
		section = image_section_named(image, ".data.rel.ro.gopclntab");
	if (section == NULL && image_section_named(image, ".go.buildinfo") != NULL)
		section = image_section_named(image, ".data.rel.ro");
	return section;
}

static int use_range(const struct image *image, const GElf_Shdr *section, struct table *table)
{
	AUTO_FREE char *bytes = NULL;
	int error = read_section(image, section, &bytes);
	if (error < 0)
		return error;

	struct go_table go = { .image = image };
	if (!find_header(&go, section, bytes))
		return -ENOENT;

	uint64_t text;
	Elf64_Sym *rows;
	error = find_text(&go, &text);
	if (error == 0)
		error = table_make_rows(table, go.header[FUNCTION_COUNT], 0, &rows);
	if (error == 0)
		error = convert(&go, text, rows);
	if (error < 0)
		return error;

	table->kind = TABLE_EXTRA;
	error = strtab_init(&table->strings, &image->pinned,
			    go.file_offset + go.header[NAMES_OFFSET] - 1,
			    go.header[UNITS_OFFSET] - go.header[NAMES_OFFSET] + 1, false);
	return error < 0 ? error : strtab_check_end(&table->strings);
}

static bool has_go_note(const struct image *image)
{
	VECTOR_FOR(segment, &image->segments) {
		char notes[512];
		size_t size = MIN(segment->p_filesz, sizeof(notes));
		if (segment->p_type == PT_NOTE &&
		    pinned_file_read(&image->pinned, segment->p_offset, notes, size) == 0 &&
		    memmem(notes, size, "Go\0", 4) != NULL)
			return true;
	}
	return false;
}

static int search_segments(const struct image *image, struct table *table)
{
	int error = -ENOENT;
	VECTOR_FOR(segment, &image->segments) {
		GElf_Shdr range = as_section(segment);
		if (error == -ENOENT && segment->p_type == PT_LOAD && !(segment->p_flags & PF_X))
			error = use_range(image, &range, table);
	}
	return error;
}

static int open_table(const struct provider_input *input, struct table *table)
{
	const struct image *image = input->image;
	if (image == NULL || image->from_memory || input->has_full_table)
		return -ENOENT;

	const GElf_Shdr *section = find_section(image);
	if (section == NULL && (image->sections.count > 0 || !has_go_note(image)))
		return -ENOENT;

	int error =
		section != NULL ? use_range(image, section, table) : search_segments(image, table);
	return error == -ENOENT ? fail(ENOEXEC, "its header is damaged, or older than Go 1.18")
				: error;
}

const struct provider provider_gopclntab = { "gopclntab", open_table };
