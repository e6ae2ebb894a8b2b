/* SPDX-License-Identifier: BSD-2-Clause */
/* Two live processes of one program, and questions on one of its objects with the true answers. */
#ifndef BENCH_SUBJECT_H
#define BENCH_SUBJECT_H

#include "bench/bench.h"

struct question {
	uint64_t addr; /* in the first process, somewhere inside the function */
	uint64_t start;
	const char *name;
	const char *demangled;
};

struct subject {
	const char *title;
	const char *path;
	const char *debug_path; /* the file with its DWARF, or NULL */
	size_t symbol_count;
	struct target processes[2];
	uint64_t bias[2];

	struct question *questions; /* on random functions */
	size_t question_count;
	void *strings;
	size_t strings_size;
};

/* A library of that many functions with 60-character names, in .dynsym and in .symtab. */
struct subject subject_generated(size_t function_count);

/* The same without a linker, for sizes at which that needs gigabytes. */
struct subject subject_written(size_t function_count);

struct subject subject_libc(void);
struct subject subject_node(void);
struct subject subject_llvm(void);
struct subject subject_python(void); /* the debug build; it has no questions */

void subject_end(struct subject *subject);

#endif
