/* SPDX-License-Identifier: BSD-2-Clause */
/* What the tests of stack walks share. */
#ifndef TESTS_UNWIND_STACKS_H
#define TESTS_UNWIND_STACKS_H

#include "support/support.h"

#define MAX_FRAMES 256

/* The functions through which tests/fixtures/unwind/nest.c reaches all that it does. */
#define CALLERS " inner middle outer main "

struct stack {
	struct proc_addr frames[MAX_FRAMES];
	size_t count;
	enum proc_stack_end end;
	char *names; /* with a space before and after each; "?" if there is none */
};

/* Builds that fixture as ./nest. */
void build_nest(const char *compiler);

/* Waits until all of the command's threads sleep, so that their stacks no longer change. */
struct target start_asleep(const char *command);

/* proc_unwind() and proc_unwind_opts(), which must succeed. */
struct stack walk(struct proc_handle *handle, pid_t tid);
struct stack walk_with(struct proc_handle *handle, const struct proc_unwind_options *options);

/* A file without a process, in which single rules are tried on an invented stack. */
struct rule_file {
	struct proc_handle *handle;
	size_t word_size;
	uint64_t code_addr;
};

/* `code_addr` is the start of at least WORD_VALUES bytes of code. */
struct rule_file rule_file_open(const char *path, uint64_t code_addr);

/* The value of a register on that stack. */
uint64_t invented_register(unsigned number);

/* The word at an address there. Nearby words differ, and all can pass for return addresses. */
#define WORD_VALUES 1021
uint64_t invented_word(const struct rule_file *file, uint64_t addr);

/* Walks from `pc`, and returns how many of the first two frames it has found. */
size_t rule_file_step(const struct rule_file *file, uint64_t pc, struct proc_frame frames[2]);

/* The same from a return address. */
size_t rule_file_return(const struct rule_file *file, uint64_t pc, struct proc_frame frames[2]);

#endif
