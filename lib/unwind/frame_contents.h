/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What is known of the registers and the frame at one instruction, in terms of their values at the
 * function's entry. unwind/prologue.c carries this through a function.
 */
#ifndef UNWIND_FRAME_CONTENTS_H
#define UNWIND_FRAME_CONTENTS_H

#include "arch/instruction.h"
#include "unwind/rule.h"

#define VALUE_UNKNOWN INT32_MIN

struct frame_contents {
	/* For each register: an offset from the CFA, an original value, or VALUE_UNKNOWN. */
	int32_t values[ROW_REGISTERS];

	/* Where each register's original value is saved, from the CFA; or VALUE_UNKNOWN. */
	int32_t slots[ROW_REGISTERS];

	/* The CFA is that of a copy of the return address; the caller's stack pointer is saved. */
	bool is_realigned;
};

void contents_init(struct frame_contents *contents, const struct frame_abi *abi);

/* For code that is jumped to with a frame pointer in place. */
void contents_init_in_frame(struct frame_contents *contents, const struct frame_abi *abi);

/* Only the registers in `preserved` outlast a call. */
void contents_apply(struct frame_contents *contents, const struct frame_abi *abi,
		    uint64_t preserved, const struct instruction *instruction);

/* Keeps what the two have in common, and returns whether that has changed `contents`. */
bool contents_merge(struct frame_contents *contents, const struct frame_contents *other);

/* Whether a register still has, or has again, the value that it had at the entry. */
bool contents_is_original(const struct frame_contents *contents, unsigned number);

/* Whether the frame pointer points to the caller's. */
bool contents_has_frame_pointer(const struct frame_contents *contents, const struct frame_abi *abi);

/* Whether the return address is in a known slot or register. */
bool contents_has_return_address(const struct frame_contents *contents,
				 const struct frame_abi *abi);

/* Returns false if that is not so, or if no register leads to the slot. */
bool contents_to_row(const struct frame_contents *contents, const struct frame_abi *abi,
		     uint64_t preserved, struct unwind_row *row);

#endif
