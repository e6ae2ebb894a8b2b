/* SPDX-License-Identifier: BSD-2-Clause */
/* A process's memory for the length of one look at it. */
#ifndef SPACE_MEMORY_H
#define SPACE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Under Yama we may read the maps of a process and not its memory, so all that uses this has to do
 * without it too.
 */
struct memory {
	int fd; /* of /proc/PID/mem, or -1 */
	size_t word_size;
};

/* Whether all of it could be read. */
bool memory_read(const struct memory *memory, uint64_t addr, void *buffer, size_t size);

/* Reads at most 8 words of the target's size. */
bool memory_read_words(const struct memory *memory, uint64_t addr, uint64_t *words, size_t count);

/* Gives "" for a string that cannot be read or does not fit. */
void memory_read_string(const struct memory *memory, uint64_t addr, char *buffer, size_t size);

#endif
