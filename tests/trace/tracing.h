/* SPDX-License-Identifier: BSD-2-Clause */
/* Running proctool trace on the fixtures. Its records go to the file `records`. */
#ifndef TESTS_TRACE_TRACING_H
#define TESTS_TRACE_TRACING_H

#include "tools/run.h"

/* The options for each engine. The first gives the kernel's to those who may use it. */
extern const char *const engines[2];

/* The same as flags of a trace. */
extern const uint64_t engine_flags[2];

#define FOR_EACH_ENGINE(flags)                                                                     \
	for (const uint64_t *(flags) = engine_flags; (flags) < engine_flags + 2; (flags)++)

/* Builds ./calls with more flags, and ./plugin.so. */
void build_calls(const char *flags);
void build_server(void);

/* Runs `proctool trace --json ARGUMENTS`, requires its exit status, and returns its output. */
char *trace(int status, const char *arguments);

/* The records as words: NAME(FIRST ARGUMENT), NAME=VALUE or NAME*COUNT, without the object. */
char *records(void);

#define REQUIRE_RECORDS(expected)                                                                  \
	do {                                                                                       \
		const char *recorded = records();                                                  \
		ATF_REQUIRE_STREQ(expected, recorded);                                             \
	} while (0)

#define REQUIRE_ANSWER(expected, server, line)                                                     \
	do {                                                                                       \
		const char *answered = target_ask(server, line);                                   \
		ATF_REQUIRE_STREQ(expected, answered);                                             \
	} while (0)

/* Asks until that answer comes. */
void await_answer(struct target *server, const char *line, const char *answer);

/* Starts ./server, or a command that runs it. */
struct target start_server(const char *command);

/* Returns the wait status. */
int await_exit(const struct target *target);

#endif
