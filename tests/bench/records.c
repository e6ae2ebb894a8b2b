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

/* The first contestant is ours. A `target` of 0 is none. */
static void compare(const char *title, void (*measure)(const void *arg, double *figures),
		    const struct contestant pair[2], double target)
{
	double seconds[2];
	in_turn(measure, pair, sizeof(*pair), 2, seconds, 1);
	heading(title);
	for (size_t i = 0; i < 2; i++)
		show(pair[i].name, show_time(seconds[i]));
	if (target > 0)
		at_most("The first over the second", seconds[0] / seconds[1], target);
	else
		show("The first over the second", format("%.2f", seconds[0] / seconds[1]));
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
	const struct contestant kernel[] = { { "trace", TRACE("", ""), "`work", 400000 },
					     { "bpftrace", BPFTRACE, "`work", 400000 } };
	if (is_root)
		compare("A call's entry and return, by the kernel engine", measure_calls, kernel,
			1.25);

	const struct contestant controller[] = {
		{ "among 100 idle threads", TRACE("--ptrace", "100"), "`work", 20000 },
		{ "among none", TRACE("--ptrace", "0"), "`work", 20000 },
	};
	compare("A call's entry and return, by the controller", measure_calls, controller, 1.5);
}

/* These times are those of the whole commands, with their start and end. */
static void compare_tracers(const char *title, const char *ours, const char *theirs,
			    struct contestant work, double target)
{
	struct contestant pair[] = { work, work };
	pair[0].name = format("truss %s", ours);
	pair[0].command = format("proctool truss %s -o log -- %s", ours, work.command);
	pair[1].name = format("strace %s", theirs);
	pair[1].command = format("strace %s -o log %s", theirs, work.command);
	compare(title, measure_command, pair, target);
}

static void compare_system_calls(bool is_root)
{
	sh("cc -O2 -o syscalls \"$FIXTURES/bench/syscalls.c\"");
	const struct contestant all = { .command = "./syscalls 100000", "\"/dev/zero\"", 10000 };
	compare_tracers("100,000 system calls, by the controller", "-f --ptrace", "-f", all, 1);
	if (!is_root)
		return;
	compare_tracers("100,000 system calls, by the kernel engine", "-f", "-f", all, 0.2);

	const struct contestant few = { .command = "./syscalls 1000000", "\"/dev/zero\"", 10000 };
	compare_tracers("One of each 100 in a million, by the kernel engine", "-f -t access",
			"-f --seccomp-bpf -e trace=access", few, 2);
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
	compare_tracers("make -j2 with gcc on 40 files, by the controller", "-f --ptrace", "-f",
			build, 0);
	if (is_root)
		compare_tracers("The same, by the kernel engine", "-f", "-f", build, 0);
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
