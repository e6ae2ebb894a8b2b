/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints named addresses, alone or as a stack, with their source positions if asked. */
#ifndef TOOLS_COMMON_FRAME_H
#define TOOLS_COMMON_FRAME_H

#include "common/output.h"

struct frame_printer {
	struct output *out;
	struct proc_handle *handle;
	bool with_source;
	bool folds_recursion; /* in text, frames that repeat many times are printed once */
};

/* The option --source. Its input is a struct frame_printer. */
extern const struct argp frame_argp;

/*
 * Prints a JSON object, or text that starts `indent` spaces in and has a further line for each
 * inlined call. The caller ends the last line.
 */
void frame_print(const struct frame_printer *printer, struct proc_addr addr,
		 const struct proc_location *location, int indent);

/* Prints only the name, such as libc.so.6`malloc+0x14, or as much of it as is known. */
void frame_print_name(struct output *out, uint64_t addr, const struct proc_location *location);

/* Prints the same record for input that has no address: a malformed word, or an unknown build. */
void frame_print_unplaced(const struct frame_printer *printer, const char *build_id,
			  uint64_t file_offset, const char *reason);

/* Names frames in one batch. Returns an array to free, or NULL if the library failed. */
struct proc_location *frame_locate(const struct frame_printer *printer,
				   const struct proc_addr *frames, size_t count);

/*
 * Prints a stack, and any `problem` that cut it short: as members of the open JSON object, or as
 * lines that follow the open line. The caller ends the last line.
 */
void frame_print_stack(const struct frame_printer *printer, const struct proc_addr *frames,
		       const struct proc_location *locations, size_t count, const char *problem);

/* Why a stack stops short of the outermost frame, or NULL if it does not. */
const char *frame_stack_problem(enum proc_stack_end end);

/* Why an address has no name, or NULL if it has one. */
const char *frame_reason(enum proc_reason reason);

#endif
