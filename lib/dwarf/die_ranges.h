/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the address ranges of a DIE. */
#ifndef DWARF_DIE_RANGES_H
#define DWARF_DIE_RANGES_H

#include "dwarf/die.h"

/* No entry of a list of ranges is longer, nor one of locations without its expression. */
#define MAX_LIST_ENTRY_SIZE 32

struct range {
	uint64_t start;
	uint64_t end;
};

/* A zeroed reader is ready. free(ranges.items) releases it. */
struct range_reader {
	uint64_t ranges_read;
	VECTOR(struct range) ranges; /* of the last DIE read, in DWARF's order; none is empty */
};

int die_read_ranges(struct range_reader *reader, const struct die *die);

/* Gives a function's entry address. Call it right after die_read_ranges() on the same DIE. */
bool die_entry(const struct range_reader *reader, const struct die *die, uint64_t *vaddr);

#endif
