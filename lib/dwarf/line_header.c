/* SPDX-License-Identifier: BSD-2-Clause */
/* The header of a line program: the meaning of its opcodes, and the names of its files. */
#include <inttypes.h>

#include "base/error.h"
#include "base/leb128.h"
#include "base/log.h"
#include "dwarf/die.h"
#include "dwarf/line_program.h"

#define NO_LINES UINT64_MAX

/* Up to the length of the header. */
#define MAX_PREFIX_SIZE 24

struct parser {
	struct debug_data *data;
	struct cursor header;
	size_t offset_size;
	uint64_t version;
};

static int fail_damaged(void)
{
	return fail(ENOEXEC, "a line table is damaged");
}

/* Reads the header's bytes, and notes where the code is. */
static int find_parts(struct parser *parser, uint64_t offset, struct line_program *program)
{
	struct debug_data *data = parser->data;
	uint64_t room = debug_data_size(data, DEBUG_LINE);
	room -= MIN(offset, room);
	unsigned char bytes[MAX_PREFIX_SIZE];
	struct cursor prefix = image_cursor(data->image, bytes, MIN(room, sizeof(bytes)));
	int error = debug_data_copy(data, DEBUG_LINE, offset, bytes, prefix.size);
	if (error < 0)
		return error;

	uint64_t size = cursor_initial_length(&prefix, &parser->offset_size);
	if (!fits(prefix.position, size, room))
		return fail_damaged();
	size += prefix.position;
	parser->version = cursor_uint(&prefix, 2);
	if (parser->version >= 5)
		cursor_bytes(&prefix, 2); /* the sizes of an address and a segment */
	uint64_t header_size = cursor_uint(&prefix, parser->offset_size);
	if (prefix.failed || !fits(prefix.position, header_size, size))
		return fail_damaged();

	program->code_offset = offset + prefix.position + header_size;
	program->code_size = size - prefix.position - header_size;
	error = debug_data_read(data, DEBUG_LINE, offset + prefix.position, header_size,
				&program->header);
	parser->header = program->header.cursor;
	return error;
}

static int read_opcodes(struct parser *parser, struct line_program *program)
{
	struct cursor *header = &parser->header;
	program->instruction_size = (uint8_t)cursor_uint(header, 1);
	uint64_t operations = parser->version >= 4 ? cursor_uint(header, 1) : 1;
	program->starts_as_statement = cursor_uint(header, 1) != 0;
	program->line_base = (int8_t)cursor_int(header, 1);
	program->line_range = (uint8_t)cursor_uint(header, 1);
	program->opcode_base = (uint8_t)cursor_uint(header, 1);
	program->operand_counts = cursor_bytes(header, (uint64_t)program->opcode_base - 1);

	/* Only VLIW processors have several operations in an instruction. */
	bool is_sound = !header->failed && parser->version >= 2 && parser->version <= 5 &&
			program->line_range > 0 && operations <= 1;
	return is_sound ? 0 : fail_damaged();
}

/* Before version 5, the tables count from 1, and each ends with an empty name. */
static int read_old_names(struct cursor *header, struct line_program *program)
{
	int error = VECTOR_PUSH(&program->folders.all,
				(struct line_file){ .name = program->unit_folder });
	for (const char *name; error == 0 && *(name = cursor_string(header)) != '\0';)
		error = VECTOR_PUSH(&program->folders.all, (struct line_file){ .name = name });

	if (error == 0)
		error = VECTOR_PUSH(&program->files.all, (struct line_file){ 0 });
	for (const char *name; error == 0 && *(name = cursor_string(header)) != '\0';) {
		const struct line_file file = { .name = name, .folder = cursor_uleb(header) };
		cursor_uleb(header); /* its time */
		cursor_uleb(header); /* its size */
		error = VECTOR_PUSH(&program->files.all, file);
	}
	return error;
}

static const char *take_string(struct parser *parser, enum debug_section from)
{
	return debug_data_string(parser->data, from,
				 cursor_uint(&parser->header, parser->offset_size));
}

/* A field is a string or a number, so this sets one of the two. */
static void take_field(struct parser *parser, uint64_t form, const char **text, uint64_t *number)
{
	struct cursor *header = &parser->header;
	switch (form) {
	case DW_FORM_string:
		*text = cursor_string(header);
		break;
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		*text = take_string(parser, form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR);
		break;
	case DW_FORM_udata:
		*number = cursor_uleb(header);
		break;
	case DW_FORM_data1:
	case DW_FORM_data2:
		*number = cursor_uint(header, form == DW_FORM_data1 ? 1 : 2);
		break;
	case DW_FORM_data4:
	case DW_FORM_data8:
		*number = cursor_uint(header, form == DW_FORM_data4 ? 4 : 8);
		break;
	case DW_FORM_data16:
	case DW_FORM_block:
		cursor_bytes(header, form == DW_FORM_data16 ? 16 : cursor_uleb(header));
		break;
	default:
		header->failed = true;
	}
}

static struct line_file take_entry(struct parser *parser, struct cursor formats, uint64_t fields)
{
	struct line_file file = { 0 };
	for (uint64_t i = 0; i < fields; i++) {
		uint64_t content = cursor_uleb(&formats);
		const char *text = NULL;
		uint64_t number = 0;
		take_field(parser, cursor_uleb(&formats), &text, &number);
		if (content == DW_LNCT_path)
			file.name = text;
		else if (content == DW_LNCT_directory_index)
			file.folder = number;
	}
	return file;
}

/* From version 5, a table starts by giving the content and form of each of its fields. */
static int read_table(struct parser *parser, struct line_files *table)
{
	struct cursor *header = &parser->header;
	uint64_t fields = cursor_uint(header, 1);
	const struct cursor formats = *header;
	for (uint64_t i = 0; i < 2 * fields; i++)
		cursor_uleb(header);

	uint64_t count = cursor_uleb(header);
	if (count > cursor_left(header))
		return fail_damaged();
	for (uint64_t i = 0; i < count; i++) {
		struct line_file entry = take_entry(parser, formats, fields);
		int error = header->failed ? fail_damaged() : VECTOR_PUSH(&table->all, entry);
		if (error < 0)
			return error;
	}
	return 0;
}

/* Gives the offset of the unit's program, and its folder as a heap string. */
static int read_root(struct unit *unit, uint64_t *offset, char **unit_folder)
{
	struct die root;
	int error = unit_load_root(unit, &root);
	if (error == 0) {
		const char *folder = die_string(&root, DW_AT_comp_dir, 0);
		*offset = die_number(&root, DW_AT_stmt_list, 0, NO_LINES);
		*unit_folder = folder != NULL ? strdup(folder) : NULL;
		error = folder != NULL && *unit_folder == NULL ? fail_memory() : 0;
	}
	unit_unload(unit);
	return error == 0 && *offset == NO_LINES ? -ENOENT : error;
}

static int read_header(struct line_program *program, struct unit *unit)
{
	struct parser parser = { .data = &unit->file->data };
	uint64_t offset = NO_LINES;
	int error = read_root(unit, &offset, &program->unit_folder);
	if (error == 0)
		error = find_parts(&parser, offset, program);
	if (error == 0)
		error = read_opcodes(&parser, program);
	if (error < 0)
		return error;

	if (parser.version < 5)
		return read_old_names(&parser.header, program);
	return read_table(&parser, &program->folders) ?: read_table(&parser, &program->files);
}

int line_program_init(struct line_program *program, struct unit *unit)
{
	*program = (struct line_program){ 0 };
	int error = debug_data_check(&unit->file->data, read_header(program, unit));
	if (error != -ENOEXEC)
		return error;
	log_line("the unit at %#" PRIx64 " lacks lines: %s", unit->offset, error_message());
	program->code_offset = program->code_size = 0;
	return 0;
}

void line_program_deinit(struct line_program *program)
{
	free(program->folders.all.items);
	free(program->files.all.items);
	free(program->unit_folder);
	debug_bytes_deinit(&program->header);
	debug_bytes_deinit(&program->code);
}

static const char *folder_name(const struct line_program *program, uint64_t folder)
{
	const struct line_files *folders = &program->folders;
	return folder < folders->all.count ? folders->all.items[folder].name : NULL;
}

/* Puts `folder` before `*path`, a heap string, unless that is absolute. */
static int prepend(char **path, const char *folder)
{
	if ((*path)[0] == '/' || folder == NULL || folder[0] == '\0')
		return 0;

	char *joined = malloc(strlen(folder) + strlen(*path) + 2);
	if (joined == NULL)
		return fail_memory();
	char *end = stpcpy(joined, folder);
	stpcpy(end[-1] == '/' ? end : stpcpy(end, "/"), *path);
	free(*path);
	*path = joined;
	return 0;
}

static int join_path(const struct line_program *program, struct line_file *file,
		     struct arena *paths)
{
	AUTO_FREE char *path = strdup(file->name);
	int error =
		path != NULL ? prepend(&path, folder_name(program, file->folder)) : fail_memory();
	if (error == 0 && file->folder != 0)
		error = prepend(&path, folder_name(program, 0));
	if (error < 0)
		return error;
	file->path = arena_copy(paths, path, strlen(path));
	return file->path != NULL ? 0 : fail_memory();
}

int line_program_path(struct line_program *program, uint64_t file, struct arena *paths,
		      const char **path)
{
	*path = NULL;
	if (file >= program->files.all.count)
		return 0;

	struct line_file *entry = &program->files.all.items[file];
	int error =
		entry->path == NULL && entry->name != NULL ? join_path(program, entry, paths) : 0;
	*path = entry->path;
	return error;
}
