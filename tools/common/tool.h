/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What every part of proctool shares: its commands, exit statuses and error messages. The tool has
 * one thread, so nothing in it is locked. It uses the library's public headers only.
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

/* A system call has failed if its result is from -MAX_ERRNO to -1. */
#define MAX_ERRNO 4095

/* A command parses its own arguments with parse_arguments(), and returns the exit status. */
int objects_command(int argc, char **argv);
int symbols_command(int argc, char **argv);
int addr_command(int argc, char **argv);
int resolve_command(int argc, char **argv);
int stack_command(int argc, char **argv);
int trace_command(int argc, char **argv);
int truss_command(int argc, char **argv);
int lockstat_command(int argc, char **argv);
int profile_command(int argc, char **argv);
int gdbserver_command(int argc, char **argv);

/* Prints one line on standard error, with control characters escaped. Returns EXIT_FAILURE. */
int complain(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Prints proc_errmsg() in the same way. Returns EXIT_FAILURE. */
int complain_of_library(void);

/* Prints one line as complain() does, and exits with EXIT_USAGE. */
_Noreturn void usage_error(const char *pattern, ...) PRINTF_LIKE(1, 2);

/* Returns `allocation`, or exits if it is NULL. The library detaches from any target at exit. */
void *must(void *allocation) __attribute__((returns_nonnull));

/* Formats into a new string for the caller to free, or exits if memory is short. */
char *must_format(const char *pattern, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));

/* The monotonic clock, which is that of a trace's records. */
uint64_t now_ns(void);
int64_t now_ms(void);

static inline void cleanup_free(void *pointer)
{
	free(*(void **)pointer);
}

#endif
