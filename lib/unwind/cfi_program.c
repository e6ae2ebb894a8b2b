/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/cfi_program.h"

#include <dwarf.h>

#include "base/leb128.h"
#include "elf/section_cache.h"

/* Instructions to decode for one row. The longest real functions have a few thousand. */
#define MAX_INSTRUCTIONS 250000

/* Three opcodes take only the top two bits of their byte, and have an operand in the rest. */
#define SHORT_OPERAND_BITS 0x3f

/*
 * The operands of each instruction: r is a register; u is an unsigned number; U and S are unsigned
 * and signed numbers in units of the data alignment; e is an expression; a is an address; and a
 * digit is an advance of the address, stored in that many bytes.
 */
static const char *const operands[DW_CFA_advance_loc] = {
	[DW_CFA_nop] = "",
	[DW_CFA_set_loc] = "a",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "rU",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "ru",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "ru",
	[DW_CFA_def_cfa_register] = "r",
	[DW_CFA_def_cfa_offset] = "u",
	[DW_CFA_def_cfa_expression] = "e",
	[DW_CFA_expression] = "re",
	[DW_CFA_offset_extended_sf] = "rS",
	[DW_CFA_def_cfa_sf] = "rS",
	[DW_CFA_def_cfa_offset_sf] = "S",
	[DW_CFA_val_offset] = "rU",
	[DW_CFA_val_offset_sf] = "rS",
	[DW_CFA_val_expression] = "re",
	[DW_CFA_MIPS_advance_loc8] = "8",
	[DW_CFA_GNU_args_size] = "u",
	[DW_CFA_GNU_negative_offset_extended] = "rU",
};

struct instruction {
	unsigned opcode;
	uint64_t reg;
	uint64_t number; /* in two's complement; for an expression, its size */
	const unsigned char *expression;
};

/* A place in the instructions, and the address in the code that they have reached there. */
struct place {
	struct cursor bytes;
	uint64_t vaddr;
};

struct interpreter {
	const struct frame_abi *abi;
	const struct section_data *section;
	const struct cfi_function *function;
	uint64_t target_vaddr;
	uint64_t bytes_vaddr; /* where the current entry's instructions are loaded */
	size_t decoded;
	const struct unwind_row
		*initial; /* the row after the CIE's instructions; NULL until then */
	struct unwind_row *row;
};

static void advance(const struct cfi_function *function, struct place *place, uint64_t units)
{
	uint64_t distance;
	if (__builtin_mul_overflow(units, function->code_alignment, &distance) ||
	    __builtin_add_overflow(place->vaddr, distance, &place->vaddr))
		place->vaddr = UINT64_MAX;
}

static void decode_operand(const struct interpreter *interpreter, struct place *place, char kind,
			   struct instruction *instruction)
{
	const struct cfi_function *function = interpreter->function;
	struct cursor *bytes = &place->bytes;
	switch (kind) {
	case 'r':
		instruction->reg = cursor_uleb(bytes);
		break;
	case 'u':
		instruction->number = cursor_uleb(bytes);
		break;
	case 'U':
	case 'S':
		instruction->number = cursor_leb128(bytes, kind == 'S') * function->data_alignment;
		break;
	case 'e':
		instruction->number = cursor_uleb(bytes);
		instruction->expression = cursor_bytes(bytes, instruction->number);
		break;
	case 'a':
		place->vaddr =
			cfi_read_pointer(interpreter->section->image, bytes,
					 interpreter->bytes_vaddr, function->address_encoding);
		break;
	default:
		advance(function, place, cursor_uint(bytes, (size_t)(kind - '0')));
	}
}

/*
 * Decodes the next instruction, and moves the place past it. Returns false once no more apply to
 * the target address, and for damage, which also fails the place's cursor.
 */
static bool decode(struct interpreter *interpreter, struct place *place,
		   struct instruction *instruction)
{
	if (cursor_left(&place->bytes) == 0)
		return false;

	unsigned byte = (unsigned)cursor_uint(&place->bytes, 1);
	*instruction = (struct instruction){
		.opcode = byte > SHORT_OPERAND_BITS ? byte & ~(unsigned)SHORT_OPERAND_BITS : byte,
		.reg = byte & SHORT_OPERAND_BITS,
	};
	const char *kinds = byte < ARRAY_LEN(operands) ? operands[byte] : "";
	if (instruction->opcode == DW_CFA_advance_loc)
		advance(interpreter->function, place, byte & SHORT_OPERAND_BITS);
	else if (instruction->opcode == DW_CFA_offset)
		kinds = "U";

	if (kinds == NULL || ++interpreter->decoded > MAX_INSTRUCTIONS)
		place->bytes.failed = true;
	for (; kinds != NULL && *kinds != '\0'; kinds++)
		decode_operand(interpreter, place, *kinds, instruction);
	return !place->bytes.failed && place->vaddr <= interpreter->target_vaddr;
}

/*
 * Handles DW_CFA_remember_state without a stack of rows. If the matching DW_CFA_restore_state comes
 * before the target address, all between the two is undone, and can be skipped. If it comes later,
 * the remembered row is never needed.
 */
static void skip_if_restored(struct interpreter *interpreter, struct place *place)
{
	struct place ahead = *place;
	struct instruction instruction;
	for (size_t depth = 1; decode(interpreter, &ahead, &instruction);) {
		depth += instruction.opcode == DW_CFA_remember_state;
		if (instruction.opcode == DW_CFA_restore_state && --depth == 0) {
			*place = ahead;
			return;
		}
	}
}

/* Registers that the unwinder does not track, such as vector registers, are ignored. */
static void set_location(struct interpreter *interpreter, uint64_t reg,
			 struct row_location location)
{
	if (reg < interpreter->abi->registers)
		interpreter->row->registers[reg] = location;
}

static struct row_location saved_at(const struct interpreter *interpreter, uint64_t offset)
{
	/* Where the CFA does not follow the stack pointer, compilers save by pushing. */
	const struct row_location *cfa = &interpreter->row->cfa;
	bool was_pushed = cfa->base != interpreter->abi->sp || (int64_t)(cfa->offset + offset) >= 0;
	return (struct row_location){ .kind = LOCATION_SAVED,
				      .was_pushed = was_pushed,
				      .offset = offset };
}

static struct row_location initial_location(const struct interpreter *interpreter, uint64_t reg)
{
	if (interpreter->initial == NULL || reg >= interpreter->abi->registers)
		return (struct row_location){ .kind = LOCATION_UNSPECIFIED };
	return interpreter->initial->registers[reg];
}

/* Returns the location that an instruction gives its register. */
static struct row_location location_from(const struct interpreter *interpreter,
					 const struct instruction *instruction)
{
	uint64_t number = instruction->number;
	switch (instruction->opcode) {
	case DW_CFA_offset:
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return saved_at(interpreter, number);
	case DW_CFA_GNU_negative_offset_extended:
		return saved_at(interpreter, -number);
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return (struct row_location){ .kind = LOCATION_CFA_OFFSET, .offset = number };
	case DW_CFA_register:
		return (struct row_location){ .kind = LOCATION_REGISTER, .base = number };
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		return (struct row_location){
			.kind = instruction->opcode == DW_CFA_expression
					? LOCATION_SAVED_AT_EXPRESSION
					: LOCATION_EXPRESSION,
			.expression = instruction->expression,
			.expression_size = number,
		};
	case DW_CFA_undefined:
		return (struct row_location){ .kind = LOCATION_UNDEFINED };
	case DW_CFA_same_value:
		return (struct row_location){ .kind = LOCATION_SAME };
	default: /* DW_CFA_restore and DW_CFA_restore_extended */
		return initial_location(interpreter, instruction->reg);
	}
}

/*
 * An expression for the CFA leaves its register and offset in place, as libgcc does: hand-written
 * assembly goes back from one with DW_CFA_def_cfa_register alone.
 */
static void execute(struct interpreter *interpreter, struct place *place,
		    const struct instruction *instruction)
{
	struct row_location *cfa = &interpreter->row->cfa;
	switch (instruction->opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		cfa->offset = instruction->number;
		__attribute__((fallthrough));
	case DW_CFA_def_cfa_register:
		cfa->kind = LOCATION_REGISTER;
		cfa->base = instruction->reg;
		break;
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
		cfa->offset = instruction->number;
		break;
	case DW_CFA_def_cfa_expression:
		cfa->kind = LOCATION_EXPRESSION;
		cfa->expression = instruction->expression;
		cfa->expression_size = instruction->number;
		break;
	case DW_CFA_remember_state:
		skip_if_restored(interpreter, place);
		break;
	case DW_CFA_restore_state: /* nothing was remembered, or this would have been skipped */
		place->bytes.failed = true;
		break;
	case DW_CFA_nop:
	case DW_CFA_GNU_args_size:
	case DW_CFA_set_loc: /* decode() has moved the address */
	case DW_CFA_advance_loc:
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
	case DW_CFA_MIPS_advance_loc8:
		break;
	default:
		set_location(interpreter, instruction->reg,
			     location_from(interpreter, instruction));
	}
}

static bool run(struct interpreter *interpreter, const struct cfi_instructions *instructions,
		struct cursor bytes)
{
	struct place place = { bytes, interpreter->function->start_vaddr };
	interpreter->bytes_vaddr = interpreter->section->vaddr + instructions->position;
	for (struct instruction instruction; decode(interpreter, &place, &instruction);)
		execute(interpreter, &place, &instruction);
	return !place.bytes.failed;
}

static bool run_both(struct interpreter interpreter, struct cursor of_cie, struct cursor of_fde)
{
	const struct cfi_function *function = interpreter.function;
	*interpreter.row =
		(struct unwind_row){ .kind = function->is_signal_frame ? FRAME_SIGNAL : FRAME_CALL,
				     .return_register = function->return_register,
				     .preserved = interpreter.abi->preserved };
	if (!run(&interpreter, &function->of_cie, of_cie))
		return false;

	const struct unwind_row initial = *interpreter.row;
	interpreter.initial = &initial;
	return run(&interpreter, &function->of_fde, of_fde);
}

int cfi_row_at(const struct frame_abi *abi, const struct cfi_match *match, uint64_t vaddr,
	       struct unwind_row *row)
{
	const struct cfi_function *function = &match->function;
	struct cursor of_cie;
	struct cursor of_fde;
	int error = section_cache_read(match->section, function->of_cie.position,
				       function->of_cie.size, &of_cie);
	if (error == 0)
		error = section_cache_read(match->section, function->of_fde.position,
					   function->of_fde.size, &of_fde);
	if (error != 0)
		return cfi_error(error);

	struct interpreter interpreter = { .abi = abi,
					   .section = &match->section->data,
					   .function = function,
					   .target_vaddr = vaddr,
					   .row = row };
	return run_both(interpreter, of_cie, of_fde) ? 0 : -ENOENT;
}

static struct cursor instructions_in(struct cursor copy,
				     const struct cfi_instructions *instructions)
{
	copy.bytes += instructions->position;
	copy.size = instructions->size;
	return copy;
}

bool cfi_row_in_copy(const struct frame_abi *abi, const struct section_data *section,
		     struct cursor copy, const struct cfi_function *function, uint64_t vaddr,
		     struct unwind_row *row)
{
	struct interpreter interpreter = { .abi = abi,
					   .section = section,
					   .function = function,
					   .target_vaddr = vaddr,
					   .row = row };
	return run_both(interpreter, instructions_in(copy, &function->of_cie),
			instructions_in(copy, &function->of_fde));
}
