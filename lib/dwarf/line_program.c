/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/line_program.h"

#include <dwarf.h>

#include "base/error.h"
#include "base/leb128.h"

struct program {
	const struct debug_data *data;
	struct cursor header;
	struct cursor code;
	size_t offset_size;
	uint64_t version;
	uint64_t instruction_size;
	bool starts_as_statement;
	uint64_t line_base;
	uint64_t line_range;
	uint64_t opcode_base;
	const unsigned char *operand_counts; /* of the standard opcodes, from 1 */
};

static int fail_damaged(void)
{
	return fail(ENOEXEC, "a line table is damaged");
}

/* Cuts the next `size` bytes out as a cursor of their own. */
static struct cursor take_cursor(struct cursor *from, uint64_t size)
{
	struct cursor part = { .bytes = cursor_bytes(from, size), .big_endian = from->big_endian };
	part.failed = from->failed;
	part.size = part.failed ? 0 : size;
	return part;
}

static bool read_header(struct program *program, uint64_t offset)
{
	struct cursor section = program->data->sections[DEBUG_LINE];
	cursor_seek(&section, offset);
	struct cursor *code = &program->code;
	*code = take_cursor(&section, cursor_initial_length(&section, &program->offset_size));
	program->version = cursor_uint(code, 2);
	if (program->version >= 5)
		cursor_bytes(code, 2); /* the sizes of an address and a segment */

	struct cursor *header = &program->header;
	*header = take_cursor(code, cursor_uint(code, program->offset_size));
	program->instruction_size = cursor_uint(header, 1);
	uint64_t operations = program->version >= 4 ? cursor_uint(header, 1) : 1;
	program->starts_as_statement = cursor_uint(header, 1) != 0;
	program->line_base = (uint64_t)cursor_int(header, 1);
	program->line_range = cursor_uint(header, 1);
	program->opcode_base = cursor_uint(header, 1);
	program->operand_counts = cursor_bytes(header, program->opcode_base - 1);

	/* Only VLIW processors have several operations in an instruction. */
	return !header->failed && program->version >= 2 && program->version <= 5 &&
	       program->line_range > 0 && operations <= 1;
}

/* Before version 5, the tables count from 1, and each ends with an empty name. */
static int read_old_names(struct cursor *header, const char *unit_folder, struct line_names *names)
{
	int error = VECTOR_PUSH(&names->folders.all, (struct line_file){ .name = unit_folder });
	for (const char *name; error == 0 && *(name = cursor_string(header)) != '\0';)
		error = VECTOR_PUSH(&names->folders.all, (struct line_file){ .name = name });

	if (error == 0)
		error = VECTOR_PUSH(&names->files.all, (struct line_file){ 0 });
	for (const char *name; error == 0 && *(name = cursor_string(header)) != '\0';) {
		const struct line_file file = { .name = name, .folder = cursor_uleb(header) };
		cursor_uleb(header); /* its time */
		cursor_uleb(header); /* its size */
		error = VECTOR_PUSH(&names->files.all, file);
	}
	return error;
}

static const char *take_string(struct program *program, enum debug_section from)
{
	struct cursor strings = program->data->sections[from];
	cursor_seek(&strings, cursor_uint(&program->header, program->offset_size));
	const char *text = cursor_string(&strings);
	return strings.failed ? NULL : text;
}

/* A field is a string or a number, so this sets one of the two. */
static void take_field(struct program *program, uint64_t form, const char **text, uint64_t *number)
{
	struct cursor *header = &program->header;
	switch (form) {
	case DW_FORM_string:
		*text = cursor_string(header);
		break;
	case DW_FORM_line_strp:
	case DW_FORM_strp:
		*text = take_string(program, form == DW_FORM_strp ? DEBUG_STR : DEBUG_LINE_STR);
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

static struct line_file take_entry(struct program *program, struct cursor formats, uint64_t fields)
{
	struct line_file file = { 0 };
	for (uint64_t i = 0; i < fields; i++) {
		uint64_t content = cursor_uleb(&formats);
		const char *text = NULL;
		uint64_t number = 0;
		take_field(program, cursor_uleb(&formats), &text, &number);
		if (content == DW_LNCT_path)
			file.name = text;
		else if (content == DW_LNCT_directory_index)
			file.folder = number;
	}
	return file;
}

/* From version 5, a table starts by giving the content and form of each of its fields. */
static int read_table(struct program *program, struct line_files *table)
{
	struct cursor *header = &program->header;
	uint64_t fields = cursor_uint(header, 1);
	const struct cursor formats = *header;
	for (uint64_t i = 0; i < 2 * fields; i++)
		cursor_uleb(header);

	uint64_t count = cursor_uleb(header);
	if (count > cursor_left(header))
		return fail_damaged();
	for (uint64_t i = 0; i < count; i++) {
		struct line_file entry = take_entry(program, formats, fields);
		int error = header->failed ? fail_damaged() : VECTOR_PUSH(&table->all, entry);
		if (error < 0)
			return error;
	}
	return 0;
}

enum effect {
	CHANGES_STATE,
	ADDS_ROW,
	ENDS_SEQUENCE
};

static enum effect execute_extended_opcode(struct cursor *code, struct line_row *row)
{
	struct cursor instruction = take_cursor(code, cursor_uleb(code));
	uint64_t opcode = cursor_uint(&instruction, 1);
	if (opcode == DW_LNE_set_address)
		row->vaddr = cursor_uint(&instruction, MIN(cursor_left(&instruction), 8));
	return opcode == DW_LNE_end_sequence ? ENDS_SEQUENCE : CHANGES_STATE;
}

static uint64_t special_advance(const struct program *program, uint64_t opcode)
{
	return (opcode - program->opcode_base) / program->line_range * program->instruction_size;
}

static enum effect execute_opcode(struct program *program, struct line_row *row)
{
	struct cursor *code = &program->code;
	uint64_t opcode = cursor_uint(code, 1);
	if (opcode >= program->opcode_base) {
		row->vaddr += special_advance(program, opcode);
		row->line += (uint32_t)(program->line_base +
					(opcode - program->opcode_base) % program->line_range);
		return ADDS_ROW;
	}

	switch (opcode) {
	case 0:
		return execute_extended_opcode(code, row);
	case DW_LNS_copy:
		return ADDS_ROW;
	case DW_LNS_advance_pc:
		row->vaddr += cursor_uleb(code) * program->instruction_size;
		break;
	case DW_LNS_const_add_pc:
		row->vaddr += special_advance(program, UINT8_MAX);
		break;
	case DW_LNS_fixed_advance_pc:
		row->vaddr += cursor_uint(code, 2);
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_sleb(code);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_uleb(code);
		break;
	case DW_LNS_negate_stmt:
		row->is_statement = !row->is_statement;
		break;
	case DW_LNS_set_column:
		row->column = (uint32_t)cursor_uleb(code);
		break;
	default:
		for (unsigned i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_uleb(code);
	}
	return CHANGES_STATE;
}

static int run_code(struct program *program, line_row_visitor *visit, void *arg)
{
	const struct line_row first = { .file = 1,
					.line = 1,
					.is_statement = program->starts_as_statement };
	struct line_row row = first;
	int result = 0;
	while (result == 0 && cursor_left(&program->code) > 0) {
		enum effect effect = execute_opcode(program, &row);
		if (effect != CHANGES_STATE)
			result = visit(arg, &row, effect == ENDS_SEQUENCE);
		if (effect == ENDS_SEQUENCE)
			row = first;
	}
	return result;
}

int line_program_run(const struct debug_data *data, uint64_t offset, const char *unit_folder,
		     struct line_names *names, line_row_visitor *visit, void *arg)
{
	struct program program = { .data = data };
	if (!read_header(&program, offset))
		return fail_damaged();

	int error = program.version < 5 ? read_old_names(&program.header, unit_folder, names)
					: read_table(&program, &names->folders);
	if (error == 0 && program.version >= 5)
		error = read_table(&program, &names->files);
	return error < 0 ? error : run_code(&program, visit, arg);
}
