/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Decodes one unit's line program in .debug_line, versions 2 to 5.
 *
 * libdw can read these too, but it sorts the rows of all sequences into one list. The rows of code
 * that the linker discarded start at address 0, so they then mix with real ones and give wrong
 * lines.
 */
#ifndef DWARF_LINE_PROGRAM_H
#define DWARF_LINE_PROGRAM_H

#include "dwarf/debug_data.h"

struct line_file {
	const char *name; /* or NULL */
	uint64_t folder;
	const char *path; /* folder and name joined, or NULL until first needed */
};

struct line_files {
	VECTOR(struct line_file) all;
};

/* Its strings are borrowed from the debug data. */
struct line_names {
	struct line_files folders; /* the first is where the compiler ran */
	struct line_files files;
};

struct line_row {
	uint64_t vaddr;
	uint32_t file;
	uint32_t line;
	uint32_t column;
	bool is_statement;
};

/* The last row of a sequence gives only its end. A result other than 0 ends the run. */
typedef int line_row_visitor(void *arg, const struct line_row *row, bool ends_sequence);

/* Fills `names`, which starts empty and is the caller's to free, then visits the rows. */
int line_program_run(const struct debug_data *data, uint64_t offset, const char *unit_folder,
		     struct line_names *names, line_row_visitor *visit, void *arg);

#endif
