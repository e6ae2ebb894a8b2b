/* SPDX-License-Identifier: BSD-2-Clause */
/* Making a library of many functions, each of which is in .dynsym and in .symtab. */
#ifndef BENCH_LIBRARY_H
#define BENCH_LIBRARY_H

#include "bench/bench.h"

/* Where library_write() puts the first function. */
#define TEXT_VADDR 0x10000

struct function {
	uint64_t vaddr;
	uint64_t size;
	const char *name;
	const char *demangled;
};

/* The functions follow each other, and their `vaddr` counts from the first. */
typedef void library_maker(const struct function *functions, size_t count, const char *path);

/* By the assembler and the linker, which need 600 bytes of memory for each function. */
library_maker library_link;

/* By ourselves, in 4 bytes for each. It can be loaded, but has no code and no hash table. */
library_maker library_write;

#endif
