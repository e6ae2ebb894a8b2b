/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/dwarf reads an object's DWARF, and only as much of it as each question needs. Its main type,
 * `struct units`, is all that has been read for one object.
 *
 *   units.h          the files that have the DWARF, and the lock (this file)
 *   dwarf_finder.h   how the caller supplies .dwo files and dwz's common file
 *   debug_data.h     reading one file's debug sections
 *   unit.h           one file's units; abbrev.h has the layouts of their DIEs
 *   unit_map.h       the unit at an address
 *   unit_code.h      the functions and inlined calls of a unit
 *   line_table.h     a unit's lines by address, from line_program.h and line_header.c
 *   statements.h     the addresses of a line
 *   declarations.h   the functions that are only declared
 *   die_prototype.h  a function's parameters, by die_type.h and die_location.h
 *   die.h            DIEs; die_ranges.h gives their addresses, die_origin.h their names, and
 *                    die_scopes.h their C++ scopes
 *
 * An object owns its `struct units` (object/debug_info.h). Any question may read more, so hold
 * LOCK_UNITS_OR_FAIL() around every call into this folder, except units_create(), units_destroy()
 * and units_find_common().
 *
 * Damage (-ENOEXEC) is logged, and costs what it hides. The calls here fail only for a shortage, or
 * because a file can no longer be read.
 */
#ifndef DWARF_UNITS_H
#define DWARF_UNITS_H

#include <stdatomic.h>

#include "base/lock.h"
#include "dwarf/dwarf_finder.h"
#include "dwarf/unit_map.h"

struct units {
	struct lock lock;
	int failure; /* of the current question; see debug_data.h */
	struct dwarf_file main;
	struct dwarf_file common; /* what dwz has moved to a file of its own */
	struct unit_map map;	  /* of `main` */

	/* These may be read without the lock */
	_Atomic(const struct image *) common_image; /* NULL until it is found */
	_Atomic uint64_t common_missed_by[16];	    /* each a dwarf_finder.serial that missed it */
	atomic_bool common_search_done;		    /* it was found, or there is none to find */

	/* It is not 0, and changes when the common file is found. What was derived before is stale.
	 */
	unsigned generation;
	atomic_size_t memory; /* bytes in use, for the cache's budget */
};

/* Uses the DWARF of `debug`, which may be NULL, or else that of `image`. */
int units_create(struct image *image, struct image *debug, struct units **units);
void units_destroy(struct units *units);

/*
 * Looks for dwz's common file, if one is needed and not yet found. Call it without the lock, so
 * that a download does not block other handles. Returns -ENOENT, with no error message, if the
 * object has no DWARF.
 */
int units_find_common(struct units *units, const struct dwarf_finder *finder);

/* LOCK_OR_FAIL() for one question. At the end of the scope, the files are closed too. */
#define LOCK_UNITS_OR_FAIL(which)                                                                  \
	LOCK_OR_FAIL(&(which)->lock);                                                              \
	CLEANUP(units_end_question)                                                                \
	__attribute__((unused)) struct units *const asked_units = (which)

void units_end_question(struct units *const *asked);

/* Gives the index in `main.units` of the unit that has the code at `vaddr`, or NO_UNIT. */
static inline int units_find(struct units *units, uint64_t vaddr, uint32_t *number)
{
	return unit_map_find(&units->map, &units->main, vaddr, number);
}

/* Fills `map.with_code`. */
static inline int units_list(struct units *units)
{
	return unit_map_complete(&units->map, &units->main);
}

#endif
