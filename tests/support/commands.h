/* SPDX-License-Identifier: BSD-2-Clause */
/* Running commands and targets, for the tests and the benchmark alike. */
#ifndef TESTS_COMMANDS_H
#define TESTS_COMMANDS_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define PRINTF(string, first) __attribute__((format(printf, string, first)))
#define COUNT(array)	      (sizeof(array) / sizeof((array)[0]))

/* Ends the test case, or the benchmark. Each defines its own. */
_Noreturn void give_up(const char *reason);

#define ENSURE(condition, ...) ((condition) ? (void)0 : give_up(format(__VA_ARGS__)))

/* Strings from these helpers last for the whole case, and are not to be freed. */
char *format(const char *pattern, ...) PRINTF(1, 2);

/*
 * Runs a shell command that must succeed, and returns its output less the last newline. Its
 * environment has $FIXTURES (tests/fixtures), $SOURCE_DIR and $BUILD_DIR, and proctool in $PATH.
 */
char *sh(const char *pattern, ...) PRINTF(1, 2);

/* A child process with pipes to its standard input and output. */
struct target {
	pid_t pid;
	FILE *input;
	FILE *output;
};

/* Runs "exec COMMAND" in a shell. Read a line before attaching, to know that it is running. */
struct target target_start(const char *pattern, ...) PRINTF(1, 2);

/* Returns its next line, less the newline. */
char *target_line(struct target *target);

/* Sends a line, and returns the line that answers it. */
char *target_ask(struct target *target, const char *pattern, ...) PRINTF(2, 3);

/* The same for an answer that is a hexadecimal number other than 0. */
uint64_t target_ask_addr(struct target *target, const char *pattern, ...) PRINTF(2, 3);

/* Kills and reaps it. */
void target_stop(struct target *target);

/* Builds tests/fixtures/puppet.c as ./puppet. `compiler` has the flags and any more sources. */
void puppet_build(const char *compiler);

/* Starts a command that runs a puppet, and waits until it is ready. */
struct target puppet_start(const char *command);

/*
 * Returns the last byte of a process's heap. The kernel may show .bss as its start.
 */
uint64_t heap_addr(pid_t pid);

/* A seeded generator for property tests. */
uint64_t next_random(uint64_t *state);

#endif
