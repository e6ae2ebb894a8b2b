/* SPDX-License-Identifier: BSD-2-Clause */
#include "unwind/screen.h"

#include <dwarf.h>
#include <string.h>

#include "base/leb128.h"

/* The highest register of x86-64 is 145, and compilers remember one state at a time. */
#define MAX_REGISTER 255
#define MAX_STATES   255

#define TABLE_ENCODING_POSITION 3

/* Register, unsigned or signed number, block, or size in bytes. No tool writes DW_CFA_set_loc. */
static const char *const operands[DW_CFA_advance_loc] = {
	[DW_CFA_nop] = "",
	[DW_CFA_advance_loc1] = "1",
	[DW_CFA_advance_loc2] = "2",
	[DW_CFA_advance_loc4] = "4",
	[DW_CFA_offset_extended] = "ru",
	[DW_CFA_restore_extended] = "r",
	[DW_CFA_undefined] = "r",
	[DW_CFA_same_value] = "r",
	[DW_CFA_register] = "ru",
	[DW_CFA_remember_state] = "",
	[DW_CFA_restore_state] = "",
	[DW_CFA_def_cfa] = "uu",
	[DW_CFA_def_cfa_register] = "u",
	[DW_CFA_def_cfa_offset] = "u",
	[DW_CFA_def_cfa_expression] = "b",
	[DW_CFA_expression] = "rb",
	[DW_CFA_offset_extended_sf] = "rs",
	[DW_CFA_def_cfa_sf] = "us",
	[DW_CFA_def_cfa_offset_sf] = "s",
	[DW_CFA_val_offset] = "ru",
	[DW_CFA_val_offset_sf] = "rs",
	[DW_CFA_val_expression] = "rb",
	[DW_CFA_GNU_window_save] = "",
	[DW_CFA_GNU_args_size] = "u",
	[DW_CFA_GNU_negative_offset_extended] = "ru",
};

/* The three commonest instructions have their first operand in the low bits. */
static const char *operands_of(uint64_t opcode)
{
	if (opcode < ARRAY_LEN(operands))
		return operands[opcode];
	return opcode >= DW_CFA_offset && opcode < DW_CFA_restore ? "u" : "";
}

static void pass_operand(struct cursor *rules, char kind)
{
	if (kind == 'r' && cursor_uleb(rules) > MAX_REGISTER)
		rules->failed = true;
	else if (kind == 'u' || kind == 's')
		cursor_uleb(rules);
	else if (kind == 'b')
		cursor_bytes(rules, cursor_uleb(rules));
	else if (kind != 'r')
		cursor_bytes(rules, (uint64_t)(kind - '0'));
}

static bool are_harmless(struct cursor rules)
{
	for (int states = 0; cursor_left(&rules) > 0;) {
		uint64_t opcode = cursor_uint(&rules, 1);
		const char *kind = operands_of(opcode);
		states += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
		if (kind == NULL || states < 0 || states > MAX_STATES)
			return false;
		while (*kind != '\0')
			pass_operand(&rules, *kind++);
	}
	return !rules.failed;
}

/* The excerpt is ours, and only its cursors are read-only. */
static void overwrite(struct cursor bytes, int value, size_t size)
{
	memset((void *)(uintptr_t)(bytes.bytes + bytes.position), value, size);
}

static bool read_entry(const struct memory_elf_section *section, uint64_t position,
		       struct cfi_entry *entry)
{
	struct cursor bytes = section->copy;
	if (position >= bytes.size)
		return false;
	bytes.bytes += position;
	bytes.size -= position;
	return cfi_parse_entry(&section->data, position, bytes, entry);
}

static void screen_entry(const struct memory_elf_section *section, const struct cfi_entry *fde)
{
	struct cfi_entry cie;
	struct cursor initial;
	struct cursor rules;
	if (fde->is_fde && !(read_entry(section, fde->cie_position, &cie) &&
			     cfi_parse_rules(&section->data, fde, &cie, &initial, &rules) &&
			     are_harmless(initial) && are_harmless(rules)))
		overwrite(fde->body, 0, cursor_left(&fde->body));
}

static void screen_section(const struct memory_elf_section *section)
{
	for (struct cfi_entry entry = { 0 }; read_entry(section, entry.next_position, &entry);)
		screen_entry(section, &entry);
}

static uint64_t cell(const struct screen *screen, uint64_t row, enum cfi_column column)
{
	struct cursor bytes = screen->table.copy;
	cursor_seek(&bytes, cfi_cell_position(&screen->header, row, column));
	return screen->table.data.vaddr + (uint64_t)cursor_int(&bytes, 4);
}

/* Only then does every binary search end at the same row. */
static bool is_sorted(const struct screen *screen)
{
	for (uint64_t row = 0, last = 0; row < screen->header.rows; row++) {
		uint64_t start = cell(screen, row, CFI_COLUMN_FUNCTION);
		if (start < last)
			return false;
		last = start;
	}
	return true;
}

void screen_init(struct screen *screen, const struct memory_elf_section *table,
		 const struct memory_elf_section *eh_frame,
		 const struct memory_elf_section *debug_frame)
{
	*screen = (struct screen){ .table = *table, .eh_frame = *eh_frame };
	screen_section(debug_frame);
	if (table->copy.size > 0 && cfi_parse_header(&table->data, table->copy, &screen->header) &&
	    screen->header.rows > 0 && is_sorted(screen))
		return;

	struct cursor encoding = table->copy;
	cursor_seek(&encoding, TABLE_ENCODING_POSITION);
	if (cursor_left(&encoding) > 0)
		overwrite(encoding, DW_EH_PE_omit, 1);
	screen->header.rows = 0;
	screen_section(eh_frame);
}

void screen_at(const struct screen *screen, uint64_t vaddr)
{
	if (screen->header.rows == 0)
		return;

	uint64_t row = 0;
	for (uint64_t count = screen->header.rows; count > 1; count -= count / 2)
		row += cell(screen, row + count / 2, CFI_COLUMN_FUNCTION) <= vaddr ? count / 2 : 0;

	struct cfi_entry fde;
	uint64_t position = cell(screen, row, CFI_COLUMN_FDE) - screen->header.frames_vaddr;
	if (read_entry(&screen->eh_frame, position, &fde))
		screen_entry(&screen->eh_frame, &fde);
}

static bool uses(const Dwarf_Op *operations, size_t count, uint8_t atom)
{
	for (size_t i = 0; i < count; i++)
		if (operations[i].atom == atom)
			return true;
	return false;
}

/* Version 0.188 lets a division overflow, and follows NULL at a sized read for the CFA. */
bool screen_expressions(Dwarf_Frame *rules, unsigned registers)
{
	Dwarf_Op room[3];
	Dwarf_Op *operations;
	size_t count;
	if (dwarf_frame_cfa(rules, &operations, &count) == 0 &&
	    (uses(operations, count, DW_OP_div) || uses(operations, count, DW_OP_deref_size)))
		return false;

	for (unsigned i = 0; i < registers; i++) {
		if (dwarf_frame_register(rules, (int)i, room, &operations, &count) == 0 &&
		    uses(operations, count, DW_OP_div))
			return false;
	}
	return true;
}
