/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Rules for code that is no function, and often has no unwind data. These fail with -ENOENT, and no
 * message, if the address lies elsewhere.
 */
#ifndef UNWIND_LINKER_CODE_H
#define UNWIND_LINKER_CODE_H

#include "elf/image.h"
#include "unwind/rule.h"

/* For a PLT, which lld and mold do not describe. */
int plt_rule(const struct frame_abi *abi, const struct image *image, uint64_t vaddr,
	     union rule_buffer *buffer);

/* For the instructions with which a program or the loader starts, up to their first jump. */
int entry_point_rule(const struct frame_abi *abi, const struct image *image, uint64_t vaddr,
		     union rule_buffer *buffer);

#endif
