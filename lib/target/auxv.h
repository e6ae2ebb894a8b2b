/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The auxiliary vector, in which the kernel tells a new process where its program and loader lie.
 */
#ifndef TARGET_AUXV_H
#define TARGET_AUXV_H

#include <elf.h>

#include <stddef.h>
#include <stdint.h>

#define MAX_AUXV_ENTRIES 64 /* the kernel has room for about half as many */

/* A parsed vector. A value that it lacks is 0. */
struct auxv {
	size_t word_size;
	uint64_t headers_addr; /* the program's program headers */
	uint64_t entry_addr;
	uint64_t loader_bias;
	uint64_t name_addr; /* of the path that was given to exec */
	uint64_t hash;	    /* of its bytes; changes with an exec */

	Elf64_auxv_t entries[MAX_AUXV_ENTRIES];
	size_t count;
};

#define AUXV_MAX_SIZE 1024

/* Finds the vector in a copy of the stack from argc on. Returns its size, or 0. */
size_t auxv_find(const unsigned char *stack, size_t size, size_t word_size, size_t *offset);

void auxv_parse(const void *bytes, size_t size, struct auxv *auxv);

/* Returns 0 if it has no entry of that type. */
uint64_t auxv_value(const struct auxv *auxv, uint64_t type);

#endif
