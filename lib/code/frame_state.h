/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What unwind data says of the stack at an address. A function can be left only with the stack as
 * it was at the entry, so a jump that is made with a frame in place stays in the function.
 */
#ifndef CODE_FRAME_STATE_H
#define CODE_FRAME_STATE_H

#include "object/object.h"

enum frame_state {
	FRAME_STATE_UNKNOWN,
	FRAME_STATE_AS_AT_ENTRY,
	FRAME_STATE_IN_PLACE
};

/* Returns an enum frame_state. Fails only for a shortage, or with -ESTALE. */
int frame_state_at(struct object_file *object, uint64_t vaddr);

#endif
