/* SPDX-License-Identifier: BSD-2-Clause */
/* Walks the functions and inlined calls of one unit, in the main file or in its .dwo file. */
#ifndef DWARF_UNIT_CODE_H
#define DWARF_UNIT_CODE_H

#include "dwarf/die_ranges.h"
#include "dwarf/dwarf_finder.h"

#define NO_CALLER SIZE_MAX

/* Many bodies can share one long name, so a visitor that copies names stops at this many bytes. */
#define MAX_COPIED_NAMES (2 * GIB)

/*
 * The body of a function, or one inlined instance. Bodies are numbered from 0, as they come. Its
 * DIE outlasts the walk only if the DIE's unit is kept, which a split unit never is.
 */
struct body {
	const struct die *die;
	size_t caller; /* the body into which it was inlined, or NO_CALLER */
	uint64_t entry_vaddr;
	const struct range *ranges;
	size_t range_count;
};

/* A result other than 0 ends the walk. */
typedef int body_visitor(void *arg, const struct body *body);

/*
 * Visits the bodies that the linker kept. Damage is logged and ends the walk. `*complete` is set to
 * false if the unit has a .dwo file that was not found.
 */
int unit_each_body(struct unit *unit, const struct dwarf_finder *finder, body_visitor *visit,
		   void *arg, bool *complete);

#endif
