/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/dwarf reads an object's DWARF: with libdw where that is safe, and by itself elsewhere. Its
 * main type, `struct units`, is the list of the compilation units that have code.
 *
 *   units.h          the list, and the unit at an address (this file)
 *   debug_data.h     one file's debug sections, and libdw's session on them
 *   dwarf_finder.h   how the caller supplies .dwo files and dwz's common file
 *   libdw_guard.h    surviving libdw's handling of a failed allocation
 *   unit_code.h      the functions and inlined calls of a unit
 *   line_table.h     a unit's lines by address, decoded by line_program.h
 *   statements.h     the addresses of a line
 *   declarations.h   the functions that are only declared
 *   die_prototype.h  a function's parameters, by die_type.h and die_location.h
 *   die.h            DIEs; die_ranges.h gives their addresses, die_scopes.h their C++ scopes
 *
 * An object owns its `struct units` (object/debug_info.h). libdw is not thread-safe, so `lock`
 * guards every member that is not atomic. Hold it around every call into this folder, except
 * units_create(), units_destroy() and units_find_common().
 */
#ifndef DWARF_UNITS_H
#define DWARF_UNITS_H

#include <stdatomic.h>

#include "base/lock.h"
#include "base/spans.h"
#include "dwarf/die_ranges.h"
#include "dwarf/dwarf_finder.h"

#define NO_LINES UINT64_MAX

/* Its strings last as long as the object. */
struct unit {
	uint64_t die_offset;
	uint64_t line_offset;	  /* in .debug_line, or NO_LINES */
	const char *folder;	  /* where the compiler ran, or NULL */
	struct skeleton skeleton; /* leads to its .dwo file, if it is split */
};

struct units {
	struct lock lock;
	const struct image *image; /* the one that has the DWARF */
	struct debug_data main;
	struct debug_data common;    /* what dwz has moved to a file of its own */
	struct debug_data locations; /* the main file's; see units_load_locations() */
	bool has_loaded_locations;
	_Atomic uint64_t common_missed_by[16]; /* each a dwarf_finder.serial that missed it */
	atomic_bool common_search_done;	       /* it was found, or there is none to find */

	/*
	 * Changes when the common file is found and the units are listed again. Anything that was
	 * derived from an earlier generation is then stale.
	 */
	unsigned generation; /* 0 until they are listed */
	VECTOR(struct unit) all;
	struct spans by_vaddr; /* indexes into `all` */
	atomic_size_t memory;  /* bytes in use, for the cache's budget */
};

/*
 * Copies the DWARF of `debug`, which may be NULL, or else that of `image`. Both images must outlive
 * the list.
 */
int units_create(const struct image *image, const struct image *debug, struct units **units);
void units_destroy(struct units *units);

/*
 * Looks for dwz's common file, if one is needed and not yet found. Call it without the lock, so
 * that a download does not block other handles. Returns -ENOENT, with no error message, if the
 * object has no DWARF.
 */
int units_find_common(struct units *units, const struct dwarf_finder *finder);

/* Brings the list up to date. Call it first, each time that the lock is taken. */
int units_update(struct units *units);

/* Copies the location lists, unless that is done. Damaged ones are left empty. */
int units_load_locations(struct units *units);

/* Runs `read` under libdw_guarded(), with libdw sessions open on the main and common files. */
int units_guarded(struct units *units, int (*read)(void *arg), void *arg);

#endif
