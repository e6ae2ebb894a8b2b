/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Unwind rules from the code of an object's named functions (unwind/prologue.h), and what Go's and
 * V8's conventions add. A function is analysed once. Any thread may ask, without a lock.
 */
#ifndef OBJECT_FUNCTION_FRAMES_H
#define OBJECT_FUNCTION_FRAMES_H

#include <stdatomic.h>

#include "object/object.h"
#include "unwind/prologue.h"

#define FUNCTION_BUCKETS 256

enum runtime {
	RUNTIME_NONE,
	RUNTIME_GO,
	RUNTIME_V8
};

/* Set the first two members, and the rest to zero. */
struct function_frames {
	struct object_file *object;
	const struct frame_abi *abi;
	_Atomic(struct analysed_function *) buckets[FUNCTION_BUCKETS];
	atomic_size_t memory;
};

void function_frames_deinit(struct function_frames *frames);

/*
 * Gives the rule of the instruction that covers `vaddr`. Fails with a shortage, or with -ENOENT and
 * no message. Sets `runtime` in either case.
 */
int function_frames_rule(struct function_frames *frames, uint64_t vaddr, union rule_buffer *buffer,
			 enum runtime *runtime);

#endif
