/* SPDX-License-Identifier: BSD-2-Clause */
#include "dwarf/line_program.h"

#include <dwarf.h>

#include "base/leb128.h"

enum effect {
	CHANGES_STATE,
	ADDS_ROW,
	ENDS_SEQUENCE
};

static ALWAYS_INLINE enum effect execute_extended_opcode(struct cursor *code, struct line_row *row)
{
	struct cursor instruction = cursor_part(code, cursor_uleb(code));
	uint64_t opcode = cursor_uint(&instruction, 1);
	if (opcode == DW_LNE_set_address)
		row->vaddr = cursor_uint(&instruction, MIN(cursor_left(&instruction), 8));
	return opcode == DW_LNE_end_sequence ? ENDS_SEQUENCE : CHANGES_STATE;
}

static uint64_t special_advance(const struct line_program *program, unsigned opcode)
{
	return (uint64_t)((opcode - program->opcode_base) / program->line_range) *
	       program->instruction_size;
}

static ALWAYS_INLINE enum effect execute_opcode(const struct line_program *program,
						struct cursor *code, struct line_row *row)
{
	unsigned opcode = code->bytes[code->position++];
	if (opcode >= program->opcode_base) {
		row->vaddr += special_advance(program, opcode);
		row->line += (uint32_t)program->line_base +
			     (opcode - program->opcode_base) % program->line_range;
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

static struct line_row first_row(const struct line_program *program)
{
	return (struct line_row){ .file = 1,
				  .line = 1,
				  .is_statement = program->starts_as_statement };
}

int line_program_load(struct line_program *program, struct unit *unit, struct line_state *start)
{
	*start = (struct line_state){ .row = first_row(program) };
	return debug_data_read(&unit->file->data, DEBUG_LINE, program->code_offset,
			       program->code_size, &program->code);
}

size_t line_program_run(const struct line_program *program, struct line_state *state,
			struct line_row rows[LINE_BATCH])
{
	/* Local copies stay in registers. */
	struct cursor code = program->code.cursor;
	struct line_row row = state->row;
	code.position = state->position;

	size_t count = 0;
	while (count < LINE_BATCH && cursor_left(&code) > 0) {
		enum effect effect = execute_opcode(program, &code, &row);
		if (effect == CHANGES_STATE)
			continue;
		rows[count] = row;
		rows[count++].ends_sequence = effect == ENDS_SEQUENCE;
		if (effect == ENDS_SEQUENCE) {
			row = first_row(program);
			break;
		}
	}
	*state = (struct line_state){ code.size - cursor_left(&code), row };
	return count;
}
