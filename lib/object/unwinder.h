/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One step up a stack, by an object's unwind data, through libdwfl. Each object has a libdwfl
 * session of its own, at link-time addresses, as a facet under its own lock. So what libdwfl has
 * parsed serves every handle, and no dlopen, dlclose or exec can make a session stale.
 */
#ifndef OBJECT_UNWINDER_H
#define OBJECT_UNWINDER_H

#include "arch/frame.h"
#include "object/object.h"

/*
 * Steps out of the frame whose instruction is at `vaddr`, as the calls of arch/frame.h do. Gives
 * -ENOENT, with no sentence, if no unwind data covers it.
 */
int unwinder_step(struct object_file *object, uint64_t vaddr, const struct frame_abi *abi,
		  struct frame_memory *memory, struct proc_regs *regs, enum frame_step *step);

#endif
