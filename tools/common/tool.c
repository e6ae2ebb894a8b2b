/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/tool.h"

#include "common/escape.h"
#include "common/progress.h"

#include <stdarg.h>
#include <time.h>

static PRINTF_LIKE(1, 0) void report(const char *pattern, va_list args)
{
	AUTO_FREE char *message = NULL;
	if (vasprintf(&message, pattern, args) < 0)
		message = NULL;

	progress_erase();
	fputs("proctool: ", stderr);
	escape_text(stderr, message != NULL ? message : "out of memory");
	fputc('\n', stderr);
	fflush(stderr);
}

int complain(const char *pattern, ...)
{
	va_list args;
	va_start(args, pattern);
	report(pattern, args);
	va_end(args);
	return EXIT_FAILURE;
}

int complain_of_library(void)
{
	return complain("%s", proc_errmsg());
}

void usage_error(const char *pattern, ...)
{
	va_list args;
	va_start(args, pattern);
	report(pattern, args);
	va_end(args);
	exit(EXIT_USAGE);
}

void *must(void *allocation)
{
	if (allocation == NULL)
		exit(complain("out of memory"));
	return allocation;
}

char *must_format(const char *pattern, ...)
{
	char *text;
	va_list args;
	va_start(args, pattern);
	int length = vasprintf(&text, pattern, args);
	va_end(args);
	return must(length >= 0 ? text : NULL);
}

uint64_t now_ns(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

int64_t now_ms(void)
{
	return (int64_t)(now_ns() / 1000000);
}
