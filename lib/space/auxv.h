/* SPDX-License-Identifier: BSD-2-Clause */
/* What the kernel told a process at its start. */
#ifndef SPACE_AUXV_H
#define SPACE_AUXV_H

#include <stddef.h>
#include <stdint.h>

/* The auxiliary vector. What it lacks is 0. */
struct auxv {
	size_t word_size;
	uint64_t headers_addr; /* the program's program headers */
	uint64_t entry_addr;
	uint64_t loader_bias;
	uint64_t name_addr; /* of the path that was given to exec */
	uint64_t hash;	    /* of all of it */
};

void auxv_parse(const void *bytes, size_t size, struct auxv *auxv);

#endif
