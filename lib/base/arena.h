/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An arena holds strings that never move and are all freed together. A zeroed arena is empty. It
 * has no lock: its owner serializes access.
 */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

struct arena {
	struct arena_block *newest;
	size_t size; /* of all blocks */
};

/* Returns a terminated copy of `length` bytes, or NULL if memory is short. */
char *arena_copy(struct arena *arena, const char *text, size_t length);

void arena_deinit(struct arena *arena);

#endif
