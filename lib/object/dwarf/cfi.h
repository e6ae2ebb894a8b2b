/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Just enough of the call frame formats to tell which code an entry covers. libdw reads the rules,
 * but it has no call that gives an FDE's extent. Each parser takes the first bytes of its subject.
 */
#ifndef OBJECT_CFI_H
#define OBJECT_CFI_H

#include "object/dwarf/contents.h"

/* The parsers need no more bytes than these. */
#define CFI_HEADER_SIZE 24
#define CFI_ENTRY_SIZE	96

/* A row of the search table: the offsets of a function and of its FDE from .eh_frame_hdr. */
#define CFI_ROW_SIZE 8

struct cfi_header {
	uint64_t frames_vaddr;
	uint64_t table_position;
	uint64_t rows; /* 0 without a search table */
};

bool cfi_parse_header(const struct contents *header, struct cursor bytes,
		      struct cfi_header *parsed);

/* Positions count from the start of .eh_frame, or of .debug_frame, which is not loaded. */
struct cfi_entry {
	bool is_fde;
	uint64_t position;
	uint64_t next_position;
	uint64_t cie_position;
	struct cursor body; /* at what follows the CIE's id or pointer */
};

/* Fails on damage, and at the terminator. */
bool cfi_parse_entry(const struct contents *frames, uint64_t position, struct cursor bytes,
		     struct cfi_entry *entry);

bool cfi_parse_extent(const struct contents *frames, const struct cfi_entry *fde,
		      const struct cfi_entry *cie, uint64_t *start_vaddr, uint64_t *size);

#endif
