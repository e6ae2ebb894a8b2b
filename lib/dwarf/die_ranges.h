/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads the address ranges of a DIE. In a split unit, those refer to tables in the main file. libdw
 * follows such references only if it has opened the .dwo file itself, which we do not allow, so
 * they are resolved here.
 */
#ifndef DWARF_DIE_RANGES_H
#define DWARF_DIE_RANGES_H

#include "dwarf/debug_data.h"
#include "dwarf/die.h"

/* What a skeleton unit, in the main file, says of its split unit. */
struct skeleton {
	const char *file; /* NULL if the unit is not split */
	uint64_t id;
	uint64_t base_vaddr;
	uint64_t addr_base;   /* in .debug_addr */
	uint64_t ranges_base; /* in .debug_ranges, before DWARF 5 */
	Dwarf_Half version;
	uint8_t address_size;
	uint8_t offset_size;
};

/*
 * Reads an index of `size` bytes (0 for LEB128) from `from`, and returns that entry of .debug_addr.
 * An index that is out of range marks `from` as failed.
 */
uint64_t skeleton_take_address(const struct skeleton *skeleton, const struct debug_data *main,
			       struct cursor *from, size_t size);

struct range {
	uint64_t start;
	uint64_t end;
};

struct range_reader {
	const struct debug_data *main;
	const struct debug_data *split; /* NULL unless the DIEs are a split unit's */
	const struct skeleton *skeleton;
	uint64_t ranges_read;
	VECTOR(struct range) ranges; /* of the last DIE read, in DWARF's order; none is empty */
};

int die_read_ranges(struct range_reader *reader, Dwarf_Die *die);

/* Gives a function's entry address. Call it right after die_read_ranges() on the same DIE. */
bool die_entry(const struct range_reader *reader, Dwarf_Die *die, uint64_t *vaddr);

#endif
