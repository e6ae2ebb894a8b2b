/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * DWARF may name further files: dwz's common file, and each unit's .dwo file. Where to look depends
 * on the handle (its target's root, its debug folders), while objects are shared by all handles. So
 * each caller passes in a finder, which is used only during that call.
 */
#ifndef DWARF_DWARF_FINDER_H
#define DWARF_DWARF_FINDER_H

#include "elf/image.h"

/* Returns 0 to accept a candidate, or -ENOENT to see the next. `image` is only borrowed. */
typedef int dwarf_candidate_f(void *arg, struct image *image);

struct wanted_file {
	const char *name;     /* as the DWARF has it, and so not to be trusted */
	const char *folder;   /* where the compiler ran, or NULL */
	const char *build_id; /* in hexadecimal, or NULL */
	dwarf_candidate_f *consider;
	void *arg;
};

struct dwarf_finder {
	/* Gives 0 once a candidate is accepted, -ENOENT if none is, or a shortage. */
	int (*find)(const struct dwarf_finder *finder, const struct wanted_file *wanted);

	/*
	 * Identifies the finder, and is not 0. A missing file is sought again only by another
	 * finder.
	 */
	uint64_t serial;
};

#endif
