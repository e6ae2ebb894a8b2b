/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the unit that has the code at an address.
 *
 * The truth is in the units' root DIEs, and reading all of those takes as long as a hundred
 * lookups. .debug_aranges is an index of them, but clang writes none, and a file may mix compilers.
 * So the index is used only as long as the roots bear it out. From the first doubt on, all are
 * read.
 */
#ifndef DWARF_UNIT_MAP_H
#define DWARF_UNIT_MAP_H

#include "base/spans.h"
#include "dwarf/die_ranges.h"

#define NO_UNIT UINT32_MAX

/* A zeroed map is empty. */
struct unit_map {
	struct spans by_vaddr;	    /* to the numbers of units */
	struct range_reader reader; /* of all roots, so that they share its limit */

	/* Once all roots have been read */
	bool is_complete;
	VECTOR(struct unit *) with_code;

	/* Until then */
	bool has_aranges;		/* they have been read */
	VECTOR(struct arange_set) sets; /* by the offset of the unit */
	size_t checked_units;		/* so many have a set, or no code */
};

void unit_map_deinit(struct unit_map *map);
size_t unit_map_memory(const struct unit_map *map);

/* Gives the number of the unit that covers `vaddr`, or NO_UNIT. */
int unit_map_find(struct unit_map *map, struct dwarf_file *file, uint64_t vaddr, uint32_t *number);

/* Fills `with_code`. Damaged units are logged and left out. */
int unit_map_complete(struct unit_map *map, struct dwarf_file *file);

/* unit_map_find() in a complete map. */
uint32_t unit_map_owner(const struct unit_map *map, uint64_t vaddr);

#endif
