/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The unwind rules of an object. This is where their sources are ranked: unwind data, then a known
 * pattern of code, then the linker's code, then a function's code from its entry, then its
 * epilogue, then the frame pointer.
 *
 * An unwinder is a lazy part of its object. It works at link-time addresses, so all handles share
 * it, and no dlopen, dlclose or exec makes it stale. Any thread may use it, without a lock.
 */
#ifndef OBJECT_UNWINDER_H
#define OBJECT_UNWINDER_H

#include "object/function_frames.h"
#include "unwind/rule_cache.h"

struct unwinder {
	struct rule_cache cache;
	struct object_file *object; /* the owner */
	const struct frame_abi *abi;
	struct cfi_index *index; /* the object's */
	bool is_go;
	struct function_frames functions;
};

/* Gives NULL for an object that is not code for `abi`. Only a shortage is a failure. */
int object_unwinder(struct object_file *object, const struct frame_abi *abi,
		    struct unwinder **unwinder);

/* A return address has the rule of the call before it, so it needs a key of its own. */
static inline uint64_t unwinder_key(uint64_t pc_vaddr, bool is_return)
{
	return pc_vaddr << 1 | is_return;
}

/* Returns the rule of a frame that is at `pc_vaddr`, or NULL if it is not cached. */
static inline const struct unwind_rule *unwinder_cached_rule(const struct unwinder *unwinder,
							     uint64_t pc_vaddr, bool is_return)
{
	return rule_cache_find(&unwinder->cache, unwinder_key(pc_vaddr, is_return));
}

/*
 * Works the rule out, and adds it to the cache. It is of kind FRAME_UNKNOWN if that takes code
 * which the object's image lacks. Fails with a shortage, or with -ESTALE if the file has changed
 * and its unwind data can no longer be read.
 */
int unwinder_build_rule(struct unwinder *unwinder, uint64_t pc_vaddr, bool is_return,
			union rule_buffer *buffer);

#endif
