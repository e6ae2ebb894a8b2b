/* SPDX-License-Identifier: BSD-2-Clause */
/* A process that has mapped a jitdump, whose records the test writes. */
#ifndef TESTS_GENERATED_DUMPS_H
#define TESTS_GENERATED_DUMPS_H

#include "recorded/recordings.h"

#define DUMP_HEADER_SIZE 40
#define V8_PADDING	 0xdeadbeef

/* Records, with addresses as offsets into the process's code, which is all zeroes. */
struct dump {
	struct target process; /* fixtures/generated/compiler.c */
	uint64_t code;
	const char *path;
	uint64_t time;	    /* for the next records */
	unsigned char fill; /* each byte of their code */
};

/* `prefix` is a command that runs the process, or "". The file has a header, and is not mapped. */
struct dump dump_prepare(const char *prefix);
void dump_map(struct dump *dump);

/* Both of those. */
struct dump dump_start(void);

/* Empties the file, and writes a header. */
void dump_restart(const struct dump *dump, uint32_t padding, uint64_t flags);

void dump_append(const struct dump *dump, const void *bytes, size_t size);
void dump_load(const struct dump *dump, uint64_t offset, uint64_t size, const char *name);
void dump_move(const struct dump *dump, uint64_t from, uint64_t to, uint64_t size);

struct dump_line {
	uint64_t offset;
	uint32_t line;
	uint32_t column;
	const char *file;
	size_t file_length; /* 0 for strlen() */
};

void dump_lines(const struct dump *dump, uint64_t offset, const struct dump_line *lines,
		size_t count);

size_t dump_size(const struct dump *dump);

/* Returns "FILE:LINE:COLUMN" from proc_addr2source(), or "". */
const char *source_at(struct proc_handle *handle, uint64_t addr);

/* Returns the `problem` of the dump's object, or "". */
const char *dump_problem(struct proc_handle *handle, const struct dump *dump);

/* Returns a recording that has had the process since time 1. */
struct proc_recording *recording_of(pid_t pid, uint64_t flags);

#endif
