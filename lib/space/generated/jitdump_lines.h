/* SPDX-License-Identifier: BSD-2-Clause */
/* Source positions from a jitdump's line records. It keeps no state. */
#ifndef SPACE_GENERATED_JITDUMP_LINES_H
#define SPACE_GENERATED_JITDUMP_LINES_H

#include "base/cursor.h"

struct line_record {
	struct cursor bytes; /* from its count of entries on */
	uint64_t addr;	     /* where the function was loaded */
	uint64_t size;
	const char *name;
	bool is_from_v8;
	size_t word_size;
};

struct generated_line {
	const char *file; /* in the record's bytes or name, and not terminated */
	size_t file_length;
	unsigned line;
	unsigned column; /* or 0 */
};

/* Fails if the byte at `offset` in the function has no line, or if the record is damaged. */
bool jitdump_line_at(const struct line_record *record, uint64_t offset,
		     struct generated_line *line);

#endif
