/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Making core files of tests/fixtures/target/crash.c, for the tests and the benchmark alike.
 *
 * The machine's core_pattern is never changed. Where it sends cores to a program or to another
 * folder, gcore stands in for the kernel, and the result says so.
 */
#ifndef TESTS_CORES_H
#define TESTS_CORES_H

#include <stdbool.h>

#include "support/commands.h"

#define CRASH_FAULT_ADDR 0x1234

/* A running crash.c, and what it says of itself. */
struct crash {
	struct target process;
	uint64_t inner_addr;
	uint64_t constant_addr;
	uint64_t variable_addr;
	uint64_t heap_addr;
	pid_t worker; /* the thread that faults */
};

/* `compiler` has the flags. */
void crash_build(const char *compiler, const char *output);

/* Returns once both threads wait. */
struct crash crash_start(const char *command);

/* Starts any command with no limit on the size of its core. */
struct target core_start(const char *command);

/* Whether the kernel writes whole cores into the working folder. */
bool core_kernel_writes_here(void);

/* Has gcore write the core of a process, which runs on. */
void core_by_gcore(pid_t pid, const char *path);

/* Like core_by_death(), but always by gdb. The id of the signal's sender is left in ./sender. */
void core_by_gcore_at_signal(struct target *process, int signal, const char *path);

/*
 * Ends a process, by `signal` or, if that is 0, by a line of input, and leaves its core at `path`.
 * Returns whether the kernel wrote it.
 */
bool core_by_death(struct target *process, int signal, const char *path);

#endif
