/* SPDX-License-Identifier: BSD-2-Clause */
/* Running proctool as a user does, from a shell. */
#ifndef TESTS_TOOLS_RUN_H
#define TESTS_TOOLS_RUN_H

#include "support/support.h"

/* Requires a command's output, less its last newline. */
#define REQUIRE_PRINTS(expected, ...)                                                              \
	do {                                                                                       \
		const char *wanted = expected;                                                     \
		const char *printed = sh(__VA_ARGS__);                                             \
		ATF_REQUIRE_STREQ(wanted, printed);                                                \
	} while (0)

/* Requires an exit status, and one line on standard error with `cause`. Returns the output. */
char *require_failure(int status, const char *cause, const char *command);

/* Runs a command that must succeed and print one JSON object a line, and filters those with jq. */
char *query(const char *command, const char *filter);

/* Builds and starts a puppet, and puts its pid in $PID. */
struct target start_puppet(const char *compiler);

void export_pid(pid_t pid);

/* A symbol's link-time address, by nm. */
uint64_t nm_value(const char *file, const char *symbol);

char *build_id_of(const char *file);

#endif
