/* SPDX-License-Identifier: BSD-2-Clause */
/* What proctool lockstat costs a program, and how well it times a wait. */
#include "bench/bench.h"

#define LOCKSTAT "proctool lockstat -o log "

struct locking {
	const char *name;
	const char *tracer;
	long pairs;
};

static void measure_pair(const void *arg, double *figures)
{
	const struct locking *locking = arg;
	const char *seconds = sh("%s ./locker %ld 0 2>/dev/null", locking->tracer, locking->pairs);
	figures[0] = strtod(seconds, NULL) / (double)locking->pairs;
}

static void measure_error(const void *arg, double *figures)
{
	double real = strtod(
		sh(LOCKSTAT "%s -- ./locker 0 20 | tail -n 1", *(const char *const *)arg), NULL);
	double reported = strtod(sh("awk '/locker.busy/ { print $1 * $2 / 1e9; exit }' log"), NULL);
	ENSURE(reported > 0, "lockstat has missed the wait");
	figures[0] = 100 * (reported > real ? reported - real : real - reported) / real;
}

void bench_locks(void)
{
	sh("gcc -O2 -pthread -o locker \"$FIXTURES/bench/locker.c\"");
	const struct locking ways[] = {
		{ "untraced", "", 20000000 },
		{ "lockstat", LOCKSTAT "--", 20000000 },
		{ "lockstat --ptrace", LOCKSTAT "--ptrace --", 20000000 },
		{ "lockstat -H", LOCKSTAT "-H --", 10000 },
		{ "lockstat -H --ptrace", LOCKSTAT "-H --ptrace --", 10000 },
	};
	double seconds[COUNT(ways)];
	in_turn(measure_pair, ways, sizeof(*ways), COUNT(ways), seconds, 1);
	heading("An uncontended lock and unlock");
	for (size_t i = 0; i < COUNT(ways); i++)
		show(ways[i].name, show_time(seconds[i]));
	at_most("lockstat over untraced", seconds[1] / seconds[0], 1.1);
	at_most("lockstat --ptrace over untraced", seconds[2] / seconds[0], 1.1);

	const char *const engines[] = { "", "--ptrace" };
	double errors[COUNT(engines)];
	in_turn(measure_error, engines, sizeof(*engines), COUNT(engines), errors, 1);
	heading("Waits of 10 ms: the error against the program's own clock, in percent");
	at_most("lockstat", errors[0], 10);
	at_most("lockstat --ptrace", errors[1], 10);
}
