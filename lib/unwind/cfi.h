/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Just enough of the call frame formats to tell which code an entry covers, and where its rules
 * lie. libdw runs those, but it has no call for either. Most parsers need only the first bytes.
 */
#ifndef UNWIND_CFI_H
#define UNWIND_CFI_H

#include "elf/section_data.h"

/* Only cfi_parse_rules() needs more bytes than these. */
#define CFI_HEADER_SIZE 24
#define CFI_ENTRY_SIZE	96

/* A row of the search table: the offsets of a function and of its FDE from .eh_frame_hdr. */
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

/* Positions count from the start of .eh_frame, or of .debug_frame, which is not loaded. */
struct cfi_entry {
	bool is_fde;
	uint64_t position;
	uint64_t next_position;
	uint64_t cie_position;
	struct cursor body; /* at what follows the CIE's id or pointer */
};

/* Fails on damage, and at the terminator. */
bool cfi_parse_entry(const struct section_data *frames, uint64_t position, struct cursor bytes,
		     struct cfi_entry *entry);

bool cfi_parse_extent(const struct section_data *frames, const struct cfi_entry *fde,
		      const struct cfi_entry *cie, uint64_t *start_vaddr, uint64_t *size);

/* Gives the CIE's initial instructions, and the FDE's own. */
bool cfi_parse_rules(const struct section_data *frames, const struct cfi_entry *fde,
		     const struct cfi_entry *cie, struct cursor *initial, struct cursor *rules);

#endif
