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
#include "dwarf/unit.h"

/* A zeroed map is empty. */
struct unit_map {
	bool has_aranges;		 /* they have been read */
	VECTOR(struct arange_set) sets;	 /* by the offset of the unit */
	size_t checked_units;		 /* so many have a set, or no code */
	bool is_complete;		 /* all roots have been read */
	VECTOR(struct unit *) with_code; /* once it is complete */
	struct spans
		by_vaddr; /* indexes into `with_code` once it is complete, until then into `sets` */
};

void unit_map_deinit(struct unit_map *map);
size_t unit_map_memory(const struct unit_map *map);

/* Gives NULL if no unit covers `vaddr`. */
int unit_map_find(struct unit_map *map, struct dwarf_file *file, uint64_t vaddr,
		  struct unit **unit);

/* Fills `with_code`. Damaged units are logged and left out. */
int unit_map_complete(struct unit_map *map, struct dwarf_file *file);

/* unit_map_find() in a complete map. */
struct unit *unit_map_owner(const struct unit_map *map, uint64_t vaddr);

#endif
