/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Breakpoint hits through FreeBSD's calls, against gdb and ltrace, and among idle threads; and the
 * cost of an attach.
 */
#include <signal.h>

#include "bench/caller.h"

#define ATTACHES 21

/* Hits times idle threads, in one measurement. */
#define THREAD_STOPS 50000

/* The loop of a client that was written for FreeBSD. */
static long count_hits(struct proc_handle *handle)
{
	unsigned long saved;
	uint64_t addr = caller_break(handle, &saved);
	long hits = 0;
	while (proc_continue(handle) == 0 && proc_wstatus(handle) == PS_STOP) {
		unsigned long pc;
		ENSURE(proc_regget(handle, REG_PC, &pc) == 0, "%s", proc_errmsg());
		proc_bkptregadj(&pc);
		hits += pc == addr;
		ENSURE(proc_bkptexec(handle, saved) == 0, "%s", proc_errmsg());
	}
	return hits;
}

static double hits_a_second(long calls, char *idle_threads)
{
	struct proc_handle *handle = caller_open(calls, idle_threads);
	long hits = count_hits(handle);
	proc_free(handle);
	return caller_rate(sh("cat log"), calls, hits);
}

static void measure_hits(const void *arg, double *figures)
{
	const struct counter *counter = arg;
	if (counter->command != NULL)
		measure_counter(counter, figures);
	else
		figures[0] = hits_a_second(counter->calls, NULL);
}

static void compare_hits(void)
{
	/* An ignore count is gdb's fastest way past a breakpoint. */
	const struct counter counters[] = {
		{ "libproc", NULL, 10000 },
		{ "gdb",
		  "gdb -nx -batch -ex 'break *work' -ex 'ignore 1 1000000' -ex run "
		  "-ex 'info breakpoints' --args ./caller $CALLS 2>&1 | tee log && "
		  "sed -n 's/.*already hit \\([0-9]*\\).*/\\1/p' log >count",
		  1500 },
		ltrace_counter,
	};
	double rates[COUNT(counters)];
	in_turn(measure_hits, counters, sizeof(*counters), COUNT(counters), rates, 1);

	heading("Breakpoint hits a second");
	for (size_t i = 0; i < COUNT(counters); i++)
		show(counters[i].name, format("%.0f", rates[i]));
	for (size_t i = 1; i < COUNT(counters); i++)
		at_least(format("libproc over %s", counters[i].name), rates[0] / rates[i], 1);
}

static void measure_hit_among(const void *arg, double *figures)
{
	long threads = *(const long *)arg;
	figures[0] = 1 / hits_a_second(THREAD_STOPS / threads, format("%ld", threads));
}

/* Each hit stops and resumes every thread, so its cost can at best be linear: a ratio of 8. */
static void compare_thread_counts(void)
{
	const long threads[] = { 250, 2000 };
	double seconds[COUNT(threads)];
	in_turn(measure_hit_among, threads, sizeof(*threads), COUNT(threads), seconds, 1);

	heading("A breakpoint hit among idle threads");
	for (size_t i = 0; i < COUNT(threads); i++)
		show(format("%ld threads", threads[i]), show_time(seconds[i]));
	at_most("2000 threads over 250", seconds[1] / seconds[0], 12);
}

static double stopped_by_attach(struct target *target)
{
	struct proc_handle *handle;
	ENSURE(proc_attach(target->pid, 0, &handle) == 0 && proc_detach(handle, 0) == 0, "%s",
	       proc_errmsg());
	kill(target->pid, SIGUSR1);
	double seconds = strtod(target_line(target), NULL);
	ENSURE(seconds > 0, "the target did not notice its stop");
	return seconds;
}

static void measure_attach(const void *arg, double *figures)
{
	struct target target = *(const struct target *)arg;
	figures[0] = stopped_by_attach(&target);
}

static void show_attach(void)
{
	struct target target = target_start("./caller");
	target_line(&target);
	double seconds[ATTACHES];
	for (size_t i = 0; i < ATTACHES; i++)
		isolated(measure_attach, &target, &seconds[i], 1);
	target_stop(&target);

	heading("An attach with nothing cached, and a detach, by the target's own clock");
	show("time stopped, median", show_time(median(seconds, ATTACHES)));
	show("time stopped, longest", show_time(seconds[ATTACHES - 1]));
}

void bench_control(void)
{
	caller_build();
	compare_hits();
	compare_thread_counts();
	show_attach();
}
