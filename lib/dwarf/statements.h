/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds where the statements of one source line start, from the line programs of all units.
 *
 * When it optimizes, gcc marks the start of each statement in every copy of the code, even of a
 * statement that is left with no instruction. Otherwise a row that is flagged as a statement says
 * only that some code of its line starts there, and one statement may have many.
 *
 * Where a line has no such row, other evidence is used: gcc flags no statement in a template, and
 * a line that only makes an inlined call may have no row at all.
 */
#ifndef DWARF_STATEMENTS_H
#define DWARF_STATEMENTS_H

#include "base/arena.h"
#include "dwarf/units.h"

/* The best comes first. */
enum evidence {
	EVIDENCE_MARKER,
	EVIDENCE_STATEMENT_ROW,
	EVIDENCE_OTHER_ROW,
	EVIDENCE_INLINED_CALL
};

struct statement {
	uint64_t vaddr;
	uint64_t function_vaddr; /* the entry of the function whose code it is in; 0 if not known */
	const char *path;
	size_t order; /* of the rows, which matters where they share an address */
	uint32_t line;
	uint32_t column;
	uint32_t body; /* tells the inlined instances apart, from 1; 0 for a marker */
	enum evidence evidence;
	bool follows_other_line; /* LLVM flags only such rows as statements; gcc flags more */
};

/* Set the first three members, and the rest to zero. It can go through several objects. */
struct statement_search {
	bool (*wants_file)(void *arg, const char *path);
	void *arg;
	uint32_t line;

	/* That line's rows. With markers, also the others of its file in the same functions. */
	VECTOR(struct statement) found;
	struct arena paths;

	bool saw_dwarf;
	bool saw_file;
	uint32_t line_before; /* the nearest lines that have code, or 0 */
	uint32_t line_after;
};

void statement_search_deinit(struct statement_search *search);

/* Adds to `found`. Damage is logged, and ends a unit. */
int statements_find(struct statement_search *search, struct units *units,
		    const struct dwarf_finder *finder);

#endif
