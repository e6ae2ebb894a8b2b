/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An object's DWARF as a list of the compilation units that have code. It is a facet, so only those
 * who ask about source pay for it. libdw is not thread-safe: `lock` covers all here that is not
 * atomic, and is held around every call but the first.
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
	uint64_t line_offset; /* in .debug_line, or NO_LINES */
	const char *folder;   /* where the compiler ran, or NULL */
	struct skeleton skeleton;
};

struct units {
	struct lock lock;
	const struct image *image; /* the one that has the DWARF */
	struct debug_data main;
	struct debug_data common;	       /* what dwz has moved to a file of its own */
	_Atomic uint64_t common_missed_by[16]; /* the serials of recent finders */
	atomic_bool common_settled;	       /* it was found, or there is none to find */

	/* Finding the common file lists the units anew, which outdates all that was read before. */
	unsigned edition; /* 0 until they are listed */
	VECTOR(struct unit) all;
	struct spans by_vaddr; /* indexes into `all` */
	atomic_size_t memory;
};

/* Copies the DWARF of `debug`, which may be NULL, or else of `image`. Both must outlast the list.
 */
int units_create(const struct image *image, const struct image *debug, struct units **units);
void units_destroy(struct units *units);

/*
 * Looks for dwz's common file, if one is still wanted. That may take a download, so it is done
 * without the lock, which all handles share. Gives -ENOENT, with no sentence, if there is no DWARF.
 */
int units_find_common(struct units *units, const struct dwarf_finder *finder);

/* Brings the list up to date. Call it first, each time that the lock is taken. */
int units_update(struct units *units);

/* Runs `read` under the guard, with sessions on the main and the common file. */
int units_guarded(struct units *units, int (*read)(void *arg), void *arg);

#endif
