/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The header and records of a jitdump, as in tools/perf/Documentation/jitdump-specification.txt of
 * Linux. The parsers keep no state, and need only a record's first bytes.
 */
#ifndef SPACE_GENERATED_JITDUMP_FORMAT_H
#define SPACE_GENERATED_JITDUMP_FORMAT_H

#include "base/cursor.h"
#include "base/macros.h"

#define JITDUMP_HEADER_SIZE 40

/* No record needs more of its bytes to be parsed. It limits the length of a name. */
#define JITDUMP_MAX_HEAD (64 * KIB)

struct jitdump_header {
	uint32_t size;
	uint32_t pid;
	bool has_processor_clock; /* its times are not on CLOCK_MONOTONIC */
	bool is_from_v8;
};

/* Returns NULL, or why the file cannot be read. */
const char *jitdump_parse_header(struct cursor bytes, struct jitdump_header *header);

enum record_kind {
	RECORD_LOAD,
	RECORD_MOVE,
	RECORD_LINES, /* of the next load at its address */
	RECORD_CLOSE,
	RECORD_FRAMES, /* the unwind data of the next load */
	RECORD_KINDS   /* later ones are skipped */
};

struct jitdump_record {
	uint32_t kind;
	uint32_t size;
	uint64_t time;
	uint32_t pid;	    /* of a load or a move */
	uint64_t addr;	    /* where there is new code, `code_size` bytes of it; or 0 */
	uint64_t code_size; /* 1 for lines, which do not tell */
	uint64_t old_addr;  /* of a move */
	const char *name;   /* of a load; it points into the bytes */

	/* Where in the record its code, its count of lines or its .eh_frame lies; both 0 if none */
	uint32_t data_offset;
	uint32_t data_size;
};

enum record_verdict {
	RECORD_IS_SOUND,
	RECORD_IS_CUT, /* the bytes end too soon; the fields that they hold are filled */
	RECORD_IS_DAMAGED
};

enum record_verdict jitdump_parse_record(struct cursor bytes, struct jitdump_record *record);

#endif
