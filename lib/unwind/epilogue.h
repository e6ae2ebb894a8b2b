/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Rules for code that has neither unwind data nor a frame pointer, such as musl's. The code is
 * followed from the pc to a return, and what it would pop on the way is the frame.
 */
#ifndef UNWIND_EPILOGUE_H
#define UNWIND_EPILOGUE_H

#include "elf/image.h"
#include "unwind/rule.h"

struct epilogue_query {
	const struct image *image;
	uint64_t pc_vaddr;
	bool is_return;

	/* Returns 1 if the symbol at `vaddr` covers `later_vaddr` too, 0 if not, or an error. */
	int (*function_covers)(void *arg, uint64_t vaddr, uint64_t later_vaddr);
	void *arg;
};

/* Fails with -ENOENT, and no message, if no way to a return tells the frame's size. */
int epilogue_rule(const struct frame_abi *abi, const struct epilogue_query *query,
		  union rule_buffer *buffer);

#endif
