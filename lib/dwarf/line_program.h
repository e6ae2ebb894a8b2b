/* SPDX-License-Identifier: BSD-2-Clause */
/* Decodes one unit's line program in .debug_line, versions 2 to 5. */
#ifndef DWARF_LINE_PROGRAM_H
#define DWARF_LINE_PROGRAM_H

#include "base/arena.h"
#include "dwarf/unit.h"

struct line_file {
	const char *name; /* or NULL */
	uint64_t folder;
	const char *path; /* folder and name joined, or NULL until first needed */
};

struct line_files {
	VECTOR(struct line_file) all;
};

struct line_program {
	struct line_files files;
	struct line_files folders; /* the first is where the compiler ran */
	char *unit_folder;
	struct debug_bytes header; /* names may point into it */

	uint64_t code_offset; /* in .debug_line */
	uint64_t code_size;
	struct debug_bytes code; /* see line_program_load() */

	bool starts_as_statement;
	int8_t line_base;
	uint8_t line_range;
	uint8_t instruction_size;
	uint8_t opcode_base;
	const unsigned char *operand_counts; /* of the standard opcodes, from 1 */
};

/*
 * Reads the header. If that is damaged, it is logged and the program has no code. Returns -ENOENT,
 * with no error message, if the unit has no lines. line_program_deinit() is safe after a failure.
 */
int line_program_init(struct line_program *program, struct unit *unit);
void line_program_deinit(struct line_program *program);

/* Gives the path of a file, or NULL if there is no such number. It is kept in `paths`. */
int line_program_path(struct line_program *program, uint64_t file, struct arena *paths,
		      const char **path);

struct line_row {
	uint64_t vaddr;
	uint32_t file;
	uint32_t line;
	uint32_t column;
	bool is_statement;
	bool ends_sequence; /* then it gives only the address of the end */
};

/* How far a run has come. It can go on from a copy, any number of times. */
struct line_state {
	size_t position;
	struct line_row row;
};

/* Reads the code, and gives the state at its start. */
int line_program_load(struct line_program *program, struct unit *unit, struct line_state *start);

#define LINE_BATCH 32

/* Decodes a batch of rows. It has fewer after the end of a sequence, and none after the last. */
size_t line_program_run(const struct line_program *program, struct line_state *state,
			struct line_row rows[LINE_BATCH]);

#endif
