/* SPDX-License-Identifier: BSD-2-Clause */
#include <sys/resource.h>

#include "bench/bench.h"

static const struct section {
	const char *name;
	void (*run)(void);
	size_t rounds;
} sections[] = {
	{ "cold", bench_cold, ROUNDS },
	{ "programs", bench_programs, ROUNDS },
	{ "generated", bench_generated, ROUNDS },
	{ "throughput", bench_throughput, 3 },
	{ "misses", bench_misses, ROUNDS },
	{ "scale", bench_scale, 3 },
	{ "source", bench_source, ROUNDS },
	{ "control", bench_control, 3 },
	{ "tracing", bench_tracing, ROUNDS },
	{ "records", bench_records, 3 },
	{ "growth", bench_growth, 3 },
	{ "core", bench_cores, ROUNDS },
	{ "unwind", bench_unwind, ROUNDS },
	{ "debugger", bench_debugger, 3 },
	{ "locks", bench_locks, 3 },
	{ "lifetimes", bench_lifetimes, ROUNDS },
	{ "kernel", bench_kernel, ROUNDS },
	{ "profile", bench_profile, 3 },
};

static unsigned missed;

void give_up(const char *reason)
{
	fprintf(stderr, "bench: %s\n", reason);
	exit(1);
}

char *show_time(double seconds)
{
	if (seconds >= 1)
		return format("%.2f s", seconds);
	if (seconds >= 1e-3)
		return format("%.3g ms", seconds * 1e3);
	return seconds >= 1e-6 ? format("%.3g us", seconds * 1e6)
			       : format("%.3g ns", seconds * 1e9);
}

char *show_bytes(double bytes)
{
	if (bytes >= 1 << 20)
		return format("%.1f MiB", bytes / (1 << 20));
	return format("%.0f KiB", bytes / 1024);
}

void heading(const char *title)
{
	printf("\n%s\n", title);
}

void show(const char *what, const char *value)
{
	printf("  %-62s %12s\n", what, value);
}

static void judge(const char *what, double value, const char *bound, double target, bool met)
{
	printf("  %-62s %12.2f  %s %g%s\n", what, value, bound, target, met ? "" : "  MISSED");
	missed += !met;
}

void at_least(const char *what, double value, double target)
{
	judge(what, value, "at least", target, value >= target);
}

void at_most(const char *what, double value, double target)
{
	judge(what, value, "at most", target, value <= target);
}

/* Tenfold is linear and a hundredfold quadratic. The margin is for caches that stop fitting. */
void linear(const char *what, double full, double tenth)
{
	at_most(format("%s, over that of a tenth", what), full / tenth, 15);
}

static double seconds_of(struct timeval time)
{
	return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static void show_cost(const char *name, double seconds)
{
	static const int whose[] = { RUSAGE_SELF, RUSAGE_CHILDREN };
	double busy = 0;
	long largest = 0;
	for (size_t i = 0; i < COUNT(whose); i++) {
		struct rusage usage;
		getrusage(whose[i], &usage);
		busy += seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
		largest = usage.ru_maxrss > largest ? usage.ru_maxrss : largest;
	}
	printf("\n[%s: %.0f s, with %.0f s of processor time; its largest process had %s]\n", name,
	       seconds, busy, show_bytes(1024 * (double)largest));
}

static void count_misses(const void *arg, double *figures)
{
	const struct section *section = arg;
	double start = now();
	missed = 0;
	round_count = section->rounds;
	section->run();
	show_cost(section->name, now() - start);
	figures[0] = missed;
}

/* Each has a process of its own, so that none finds objects that another has left in the cache. */
static void run_section(const char *name)
{
	for (size_t i = 0; i < COUNT(sections); i++) {
		if (strcmp(sections[i].name, name) == 0) {
			double misses;
			isolated(count_misses, &sections[i], &misses, 1);
			missed += (unsigned)misses;
			return;
		}
	}
	give_up(format("there is no section named %s", name));
}

int main(int argc, char **argv)
{
	double start = now();
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("%s, %s processors, Linux %s\n",
	       sh("sed -n 's/^model name.*: //p' /proc/cpuinfo | head -1"), sh("nproc"),
	       sh("uname -r"));
	puppet_build("cc -O2");

	for (int i = 1; i < argc; i++)
		run_section(argv[i]);
	for (size_t i = 0; argc == 1 && i < COUNT(sections); i++)
		run_section(sections[i].name);
	printf("\ntargets missed: %u, in %.0f s\n", missed, now() - start);
	return 0;
}
