/* SPDX-License-Identifier: BSD-2-Clause */
/* Running gdb on tests/fixtures/gdbserver/app.c, through our server or through its own. */
#ifndef TESTS_GDBSERVER_SESSIONS_H
#define TESTS_GDBSERVER_SESSIONS_H

#include "support/support.h"

/* Without the system's debug files gdb starts quickly, and it reads libraries directly. */
#define GDB	  "gdb -nx -batch -iex 'set debuginfod enabled off' "
#define QUICK_GDB GDB "-iex 'set sysroot /' -iex 'set debug-file-directory /none' "

/* Builds ./app and its two libraries. */
void app_build(const char *flags);

/* Starts an ./app that answers each line. */
struct target app_start(const char *mode);

/* Requires that it is no longer traced, and still adds. */
void app_require_unharmed(struct target *app);

/* Writes gdb commands, which " | " separates, to a file as its lines. */
void script_write(const char *path, const char *commands);

/* Runs gdb, which must succeed. Returns what it prints, less process ids and addresses. */
char *session_run(const char *gdb, const char *server, const char *commands);

/*
 * Runs the commands on `./app ARGUMENTS` with each server. Requires that gdb prints the same, and
 * that the app does. Returns both, to be checked for what they should have.
 */
char *compare_with(const char *gdb, const char *arguments, const char *commands);

static inline char *compare(const char *arguments, const char *commands)
{
	return compare_with(QUICK_GDB, arguments, commands);
}

void require_same(const char *theirs, const char *ours);

/* Requires each of the parts, in their order. */
#define REQUIRE_IN_ORDER(text, ...) require_in_order(text, (const char *[]){ __VA_ARGS__, NULL })
void require_in_order(const char *text, const char *const *parts);

#endif
