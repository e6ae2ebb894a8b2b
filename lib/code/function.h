/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/code reads a function's machine code, to learn where its instructions start, how control
 * flows among them and where it leaves. Bytes that decode may still be data, so an instruction
 * counts only if control is seen to reach it.
 *
 *   function.h     all that is known of one function (this file)
 *   listing.h      its decoded instructions
 *   labels.h       its jump tables, and other places that indirect jumps may go to
 *   cold_parts.h   the code that a compiler has moved out of it
 *   callers.h      whether other functions call such code too
 *   frame_state.h  whether its stack frame is in place at an address
 *   exits.h        its returns and tail calls; label_flow.h tells those from jumps to labels
 *   statement_copies.h   the copies of a source line in it
 *
 * Nothing is cached or locked. All state belongs to the caller, and borrows a module from its view.
 */
#ifndef CODE_FUNCTION_H
#define CODE_FUNCTION_H

#include "code/labels.h"

enum reach {
	REACH_NONE,
	REACH_PRESUMED, /* by an exception, or through a jump table that was not found */
	REACH_SEEN	/* by branches and known jump tables, from the entry */
};

struct function {
	struct listing listing;
	struct labels labels;
	uint8_t *reach;		 /* an enum reach for each instruction */
	uint64_t doubtful_vaddr; /* of code that may or may not be its cold part; or 0 */
};

/*
 * Fails as listing_init() does, or with -ENOEXEC if it runs into the middle of an instruction or
 * treats one as data. Call function_deinit() also after a failure.
 */
int function_init(struct function *function, struct target *target, const struct module *module,
		  uint64_t entry_vaddr);
void function_deinit(struct function *function);

static inline enum reach function_reach(const struct function *function,
					const struct instruction *instruction)
{
	return function->reach[listing_index(&function->listing, instruction)];
}

/* Fails with -EILSEQ if no instruction starts there, and with -ENOEXEC if there is no telling. */
int function_check_offset(const struct function *function, uint64_t offset);

#endif
