/* SPDX-License-Identifier: BSD-2-Clause */
#include "bench/bench.h"

static const struct {
	const char *name;
	void (*run)(void);
} sections[] = {
	{ "programs", bench_programs },
	{ "generated", bench_generated },
	{ "throughput", bench_throughput },
	{ "scale", bench_scale },
	{ "source", bench_source },
	{ "control", bench_control },
	{ "tracing", bench_tracing },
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

static void run_section(const char *name)
{
	for (size_t i = 0; i < COUNT(sections); i++) {
		if (strcmp(sections[i].name, name) == 0) {
			sections[i].run();
			return;
		}
	}
	give_up(format("there is no section named %s", name));
}

int main(int argc, char **argv)
{
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("%s, %s processors, Linux %s\n",
	       sh("sed -n 's/^model name.*: //p' /proc/cpuinfo | head -1"), sh("nproc"),
	       sh("uname -r"));
	puppet_build("cc -O2");

	for (int i = 1; i < argc; i++)
		run_section(argv[i]);
	for (size_t i = 0; argc == 1 && i < COUNT(sections); i++)
		sections[i].run();
	printf("\ntargets missed: %u\n", missed);
	return 0;
}
