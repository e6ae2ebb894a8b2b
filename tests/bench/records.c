/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * proctool's trace and truss, against bpftrace and strace. Each writes a line for every event to a
 * file, whose lines are counted afterwards.
 */
#include "bench/caller.h"

struct contestant {
	const char *name;
	const char *command;
	const char *pattern; /* of the lines to count in ./log */
	long lines;
};

static void check_log(const struct contestant *contestant)
{
	long lines = strtol(sh("grep -c '%s' log; rm log", contestant->pattern), NULL, 10);
	ENSURE(lines == contestant->lines, "%s wrote %ld of %ld lines", contestant->name, lines,
	       contestant->lines);
}

/* bpftrace takes long to compile its script, so these go by the time that the program measures. */
static void measure_calls(const void *arg, double *figures)
{
	const struct contestant *contestant = arg;
	long calls = contestant->lines / 2;
	figures[0] = 1 / caller_rate(sh("CALLS=%ld; %s", calls, contestant->command), calls, calls);
	check_log(contestant);
}

static void measure_command(const void *arg, double *figures)
{
	const struct contestant *contestant = arg;
	figures[0] = time_command(contestant->command);
	check_log(contestant);
}

static void compare_pair(const char *title, const struct contestant pair[2], double target)
{
	double seconds[2];
	in_turn(measure_calls, pair, sizeof(*pair), 2, seconds, 1);
	heading(title);
	for (size_t i = 0; i < 2; i++)
		show(pair[i].name, show_time(seconds[i]));
	at_most("The first over the second", seconds[0] / seconds[1], target);
}

#define TRACE(options, idle)                                                                       \
	"proctool trace " options " -o log a.out:work a.out:work:return -- ./caller $CALLS " idle

/* With its default of 64 pages for each processor, bpftrace would drop events. */
#define BPFTRACE                                                                                   \
	"BPFTRACE_PERF_RB_PAGES=16384 bpftrace -o log -c \"./caller $CALLS\" -e '"                 \
	"uprobe:./caller:work { printf(\"%d caller`work (0x%lx, 0x%lx, 0x%lx, 0x%lx, 0x%lx, "      \
	"0x%lx)\\n\","                                                                             \
	" tid, arg0, arg1, arg2, arg3, arg4, arg5) } "                                             \
	"uretprobe:./caller:work { printf(\"%d caller`work:return = 0x%lx\\n\", tid, retval) }' "  \
	"2>errors"

static void compare_calls(bool is_root)
{
	const struct contestant kernel[] = { { "trace", TRACE("", ""), "`work", 200000 },
					     { "bpftrace", BPFTRACE, "`work", 200000 } };
	if (is_root)
		compare_pair("A call's entry and return, by the kernel engine", kernel, 1.25);

	const struct contestant controller[] = {
		{ "among 100 idle threads", TRACE("--ptrace", "100"), "`work", 20000 },
		{ "among none", TRACE("--ptrace", "0"), "`work", 20000 },
	};
	compare_pair("A call's entry and return, by the controller", controller, 1.5);
}

/* strace against truss with one or both engines. The times include their start and end. */
struct race {
	const char *title;
	const char *strace_options;
	struct {
		const char *options;
		double target; /* or 0 */
	} truss[2];
	size_t truss_count;
};

static void compare_tracers(struct race race, struct contestant work)
{
	struct contestant all[] = { work, work, work };
	all[0].name = format("strace %s", race.strace_options);
	all[0].command = format("%s -o log %s", all[0].name, work.command);
	for (size_t i = 0; i < race.truss_count; i++) {
		all[1 + i].name = format("truss %s", race.truss[i].options);
		all[1 + i].command =
			format("proctool %s -o log -- %s", all[1 + i].name, work.command);
	}
	double seconds[COUNT(all)];
	in_turn(measure_command, all, sizeof(*all), 1 + race.truss_count, seconds, 1);

	heading(race.title);
	show(all[0].name, show_time(seconds[0]));
	for (size_t i = 0; i < race.truss_count; i++) {
		const char *what =
			format("%s (%s), over that", all[1 + i].name, show_time(seconds[1 + i]));
		double ratio = seconds[1 + i] / seconds[0];
		if (race.truss[i].target > 0)
			at_most(what, ratio, race.truss[i].target);
		else
			show(what, format("%.2f", ratio));
	}
}

/* Without --ptrace, root gets the kernel engine. */
static void compare_system_calls(bool is_root)
{
	sh("cc -O2 -o syscalls \"$FIXTURES/bench/syscalls.c\"");
	const struct contestant all = { .command = "./syscalls 100000", "\"/dev/zero\"", 10000 };
	const struct race on_all = { .title = "100,000 system calls",
				     .strace_options = "-f",
				     .truss = { { "-f --ptrace", 1 }, { "-f", 0.2 } },
				     .truss_count = is_root ? 2 : 1 };
	compare_tracers(on_all, all);
	if (!is_root)
		return;

	const struct contestant few = { .command = "./syscalls 1000000", "\"/dev/zero\"", 10000 };
	const struct race on_few = { .title = "One of each 100 in a million",
				     .strace_options = "-f --seccomp-bpf -e trace=access",
				     .truss = { { "-f -t access", 2 } },
				     .truss_count = 1 };
	compare_tracers(on_few, few);
}

/* gcc runs two more programs for each file. */
static void compare_builds(bool is_root)
{
	sh("mkdir -p project && cd project && for i in $(seq 40); do "
	   "printf '#include <stdio.h>\\nint f%%d(void) { return puts(\"\"); }\\n' $i >f$i.c; done "
	   "&& "
	   "echo 'all: $(patsubst %%.c,%%.o,$(wildcard *.c))' >Makefile");
	const struct contestant build = {
		.command = "env -u MAKEFLAGS make -s -B -j2 -C project CC=gcc",
		"execve(\"[^\"]*/cc1\"",
		40
	};
	const struct race race = { .title = "make -j2 with gcc on 40 files",
				   .strace_options = "-f",
				   .truss = { { "-f --ptrace", 0 }, { "-f", 0 } },
				   .truss_count = is_root ? 2 : 1 };
	compare_tracers(race, build);
	show("Untraced", show_time(time_command(build.command)));
}

void bench_records(void)
{
	bool is_root = geteuid() == 0;
	caller_build();
	compare_calls(is_root);
	compare_system_calls(is_root);
	compare_builds(is_root);
	if (!is_root)
		show("The kernel engine", "needs root");
}
