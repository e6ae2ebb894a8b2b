/* SPDX-License-Identifier: BSD-2-Clause */
#include "bench/caller.h"

const struct counter ltrace_counter = {
	"ltrace -c",
	"ltrace -c -L -x work -o log ./caller $CALLS && "
	"awk '$NF == \"work\" { print $(NF - 1) }' log >count",
	2000,
};

void caller_build(void)
{
	sh("cc -O2 -pthread -o caller \"$FIXTURES/bench/caller.c\"");
}

static void redirect_output(void *path)
{
	if (freopen(path, "w", stdout) == NULL)
		_exit(1);
}

struct proc_handle *caller_open(long calls, char *idle_threads)
{
	char *argv[] = { "./caller", format("%ld", calls), idle_threads, NULL };
	struct proc_handle *handle =
		proc_open_command(argv[0], argv, NULL, redirect_output, "log", NULL);
	ENSURE(handle != NULL, "%s", proc_errmsg());
	return handle;
}

uint64_t caller_break(struct proc_handle *handle, unsigned long *saved)
{
	GElf_Sym sym;
	ENSURE(proc_name2sym(handle, "a.out", "work", &sym, NULL) == 0 &&
		       proc_bkptset(handle, sym.st_value, saved) == 0,
	       "%s", proc_errmsg());
	return sym.st_value;
}

double caller_rate(const char *output, long calls, long counted)
{
	ENSURE(counted == calls, "%ld calls were counted as %ld", calls, counted);
	const char *seconds = strstr(output, "seconds ");
	ENSURE(seconds != NULL, "the program did not finish: %s", output);
	return (double)calls / strtod(seconds + strlen("seconds "), NULL);
}

void measure_counter(const void *arg, double *figures)
{
	const struct counter *counter = arg;
	const char *output = sh("rm -f count; CALLS=%ld; %s", counter->calls, counter->command);
	figures[0] = caller_rate(output, counter->calls, strtol(sh("cat count"), NULL, 10));
}
