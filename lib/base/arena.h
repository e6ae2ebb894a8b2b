/* SPDX-License-Identifier: BSD-2-Clause */
/* Strings that never move and are freed together. All zeroes is empty; the owner locks. */
#ifndef BASE_ARENA_H
#define BASE_ARENA_H

#include <stddef.h>

struct arena {
	struct arena_block *newest;
	size_t size; /* of all blocks */
};

/* Returns a terminated copy of `length` bytes, or NULL if memory is short. */
char *arena_copy(struct arena *arena, const char *text, size_t length);

/* The same, filled with zeroes to a multiple of `unit`, which is a power of two. */
char *arena_copy_padded(struct arena *arena, const char *text, size_t length, size_t unit);

void arena_deinit(struct arena *arena);

#endif
