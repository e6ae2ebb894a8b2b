/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Parsers for the records of call frame information (CFI): the header of .eh_frame_hdr, and the
 * entries of .eh_frame and .debug_frame. An FDE describes one function, and points to a CIE that
 * holds what many functions share. The parsers keep no state, and need only a record's first bytes.
 *
 * A `position` counts bytes from the start of a section.
 */
#ifndef UNWIND_CFI_H
#define UNWIND_CFI_H

#include "elf/section_data.h"

/* How many bytes to give cfi_parse_header() and cfi_parse_entry(). */
#define CFI_HEADER_SIZE 24
#define CFI_ENTRY_SIZE	96

/* A row of the search table holds the offsets of a function and of its FDE from .eh_frame_hdr. */
#define CFI_ROW_SIZE 8

struct cfi_header {
	uint64_t frames_vaddr;
	uint64_t table_position;
	uint64_t rows; /* 0 without a search table */
};

bool cfi_parse_header(const struct section_data *header, struct cursor bytes,
		      struct cfi_header *parsed);

enum cfi_column {
	CFI_COLUMN_FUNCTION,
	CFI_COLUMN_FDE
};

static inline uint64_t cfi_cell_position(const struct cfi_header *header, uint64_t row,
					 enum cfi_column column)
{
	return header->table_position + row * CFI_ROW_SIZE + (uint64_t)column * 4;
}

/* The fields with which both a CIE and an FDE start. */
struct cfi_entry {
	bool is_fde;
	uint64_t position;
	uint64_t next_position;
	uint64_t cie_position;
	struct cursor body; /* at the field after the CIE's id or pointer */
};

/* Fails on a damaged entry, and on the zero length that ends a section. */
bool cfi_parse_entry(const struct section_data *frames, uint64_t position, struct cursor bytes,
		     struct cfi_entry *entry);

/* Where an entry's DW_CFA_* instructions lie. */
struct cfi_instructions {
	uint64_t position;
	uint64_t size;
};

/* An FDE, together with what its CIE says. */
struct cfi_function {
	uint64_t start_vaddr;
	uint64_t size;
	uint64_t code_alignment;
	uint64_t data_alignment; /* in two's complement */
	uint64_t return_register;
	uint64_t address_encoding; /* DW_EH_PE_* */
	bool is_signal_frame;
	bool has_exception_table;
	struct cfi_instructions of_cie;
	struct cfi_instructions of_fde;
};

bool cfi_parse_function(const struct section_data *frames, const struct cfi_entry *fde,
			const struct cfi_entry *cie, struct cfi_function *function);

/* Reads an address in a DW_EH_PE_* encoding. `vaddr` is that of the cursor's first byte. */
uint64_t cfi_read_pointer(const struct image *image, struct cursor *cursor, uint64_t vaddr,
			  uint64_t encoding);

#endif
