/* SPDX-License-Identifier: BSD-2-Clause */
/* What the few instructions that follow the pc tell of its frame. Nothing here reads a file. */
#ifndef UNWIND_LOOKAHEAD_H
#define UNWIND_LOOKAHEAD_H

#include "unwind/conventions.h"

/*
 * Unwind data has to be right only at calls, and hand-written code often leaves out the rest. This
 * mends a row for any other pc, if a return is near. Returns false if the code is about to return
 * on another stack, of which the row knows nothing.
 */
bool lookahead_mend_row(const struct nearby_code *nearby, const struct frame_abi *abi,
			struct unwind_row *row);

/*
 * Whether the function is about to jump to an exception's handler. libgcc does that by overwriting
 * its own saved registers and return address, so its row no longer leads to its caller.
 */
bool lookahead_installs_handler(const struct nearby_code *nearby, const struct frame_abi *abi,
				const struct unwind_row *row);

/* Whether the code has left its frame, and is about to push a register and return to that. */
bool lookahead_return_register(const struct nearby_code *nearby, const struct frame_abi *abi,
			       unsigned *number);

enum frame_progress {
	PROGRESS_UNKNOWN,
	PROGRESS_NO_FRAME, /* the frame pointer is the caller's */
	PROGRESS_IN_FRAME
};

/*
 * For code that keeps a frame pointer: whether that is its own at this pc. If not, the return
 * address lies `*depth` bytes above the stack pointer.
 */
enum frame_progress lookahead_progress(const struct nearby_code *nearby,
				       const struct frame_abi *abi, uint64_t *depth);

#endif
