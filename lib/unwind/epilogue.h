/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Rules for code that has neither unwind data nor a frame pointer, such as musl's. The code is
 * followed from the pc to a return, and what it would pop on the way is the frame.
 */
#ifndef UNWIND_EPILOGUE_H
#define UNWIND_EPILOGUE_H

#include "elf/image.h"
#include "unwind/rule.h"

/* Fails with -ENOENT, and no message, if no way to a return tells the frame's size. */
int epilogue_row_at(const struct frame_abi *abi, const struct image *image, uint64_t pc_vaddr,
		    bool is_return, struct unwind_row *row);

#endif
