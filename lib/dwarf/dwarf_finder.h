/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * DWARF may name further files: dwz's common file, and each unit's .dwo. An object knows no root
 * and no debug folders, so whoever asks it a question lends it a way to find them.
 */
#ifndef DWARF_DWARF_FINDER_H
#define DWARF_DWARF_FINDER_H

#include "elf/image.h"

/* Gives 0 to accept a candidate, which it must hold to keep, or -ENOENT to see the next. */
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

	/* Not 0. A file that one finder missed is looked for again when another one asks. */
	uint64_t serial;
};

#endif
