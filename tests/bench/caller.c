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
