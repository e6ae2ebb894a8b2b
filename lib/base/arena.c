/* SPDX-License-Identifier: BSD-2-Clause */
#include "base/arena.h"

#include <string.h>

#include "base/macros.h"

struct arena_block {
	struct arena_block *older;
	size_t used;
	size_t size;
	char bytes[];
};

static struct arena_block *add_block(struct arena *arena, size_t wanted)
{
	size_t size = MAX(wanted, MIN(MAX(arena->size, 512), MIB));
	struct arena_block *block = malloc(sizeof(*block) + size);
	if (block == NULL)
		return NULL;

	*block = (struct arena_block){ .older = arena->newest, .size = size };
	arena->newest = block;
	arena->size += size;
	return block;
}

char *arena_copy(struct arena *arena, const char *text, size_t length)
{
	size_t size = length + 1;
	struct arena_block *block = arena->newest;
	if (block == NULL || block->size - block->used < size)
		block = add_block(arena, size);
	if (block == NULL)
		return NULL;

	char *copy = memcpy(block->bytes + block->used, text, length);
	copy[length] = '\0';
	block->used += size;
	return copy;
}

void arena_deinit(struct arena *arena)
{
	while (arena->newest != NULL) {
		struct arena_block *block = arena->newest;
		arena->newest = block->older;
		free(block);
	}
	arena->size = 0;
}
