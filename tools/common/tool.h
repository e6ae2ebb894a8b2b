/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What every part of proctool shares: its commands, exit statuses and complaints. The tool has one
 * thread, and uses the library's public headers only.
 */
#ifndef TOOLS_COMMON_TOOL_H
#define TOOLS_COMMON_TOOL_H

#include <argp.h>
#include <libproc_ext.h>
#include <stdlib.h>

#define ARRAY_LEN(array)	   (sizeof(array) / sizeof((array)[0]))
#define COMPARE(a, b)		   (((a) > (b)) - ((a) < (b)))
#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))
#define CLEANUP(function)	   __attribute__((cleanup(function)))
#define AUTO_FREE		   CLEANUP(cleanup_free)

#define EXIT_USAGE 2

/* A command parses its own arguments with parse_arguments(), and returns the exit status. */
int objects_command(int argc, char **argv);
int symbols_command(int argc, char **argv);
int addr_command(int argc, char **argv);
int resolve_command(int argc, char **argv);
int stack_command(int argc, char **argv);
int trace_command(int argc, char **argv);

/* Prints one line on standard error, with control characters escaped. Returns EXIT_FAILURE. */
int complain(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Complains of the library's last failure. */
int complain_of_library(void);

/* Complains, and exits with EXIT_USAGE. */
_Noreturn void usage_error(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Returns an allocation's result, or exits if it failed. The library then lets any target go. */
void *must(void *allocation) __attribute__((returns_nonnull));

/* Returns a string to free, or exits. */
char *must_format(const char *pattern, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* Milliseconds on the monotonic clock. */
int64_t now_ms(void);

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

#endif
