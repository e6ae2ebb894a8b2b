/* SPDX-License-Identifier: BSD-2-Clause */
/* Core files: opening a huge one against a small one, and `stack --core` against eu-stack. */
#include <signal.h>
#include <sys/stat.h>

#include "bench/bench.h"
#include "support/cores.h"

#define OPENS 50

enum {
	SECONDS,
	MEMORY,
	ADDRESS_SPACE,
	FIGURES
};

static double address_space(void)
{
	return 1024 *
	       strtod(sh("awk '$1 == \"VmPeak:\" { print $2 }' /proc/%d/status", getpid()), NULL);
}

static struct proc_handle *open_core(const char *path)
{
	const struct proc_options options = { .size = sizeof(options), .flags = PATTACH_LAZY };
	struct proc_handle *handle = proc_open_core(path, &options);
	ENSURE(handle != NULL && proc_threads(handle, NULL, 0) == 2, "%s", proc_errmsg());
	return handle;
}

static void measure_open(const void *arg, double *figures)
{
	const char *path = *(const char *const *)arg;
	double before = private_memory();
	struct proc_handle *first = open_core(path);
	figures[MEMORY] = private_memory() - before;
	figures[ADDRESS_SPACE] = address_space();

	double seconds[OPENS];
	for (size_t i = 0; i < OPENS; i++) {
		double start = now();
		proc_free(open_core(path));
		seconds[i] = now() - start;
	}
	figures[SECONDS] = median(seconds, OPENS);
	proc_free(first);
}

static const char *show_size(const char *path)
{
	struct stat status;
	ENSURE(stat(path, &status) == 0, "%s is missing", path);
	return show_bytes((double)status.st_size);
}

static void compare_sizes(void)
{
	heading("Opening a sparse core, with the same threads and mappings");
	if (!core_kernel_writes_here()) {
		show("the kernel writes no core here, and gcore's are not sparse", "not run");
		return;
	}
	const char *paths[] = { "small.dump", "huge.dump" };
	const char *commands[] = { "./crash 2", "./crash 10240" };
	crash_build("cc -O2", "crash");
	for (size_t i = 0; i < COUNT(paths); i++) {
		struct crash crash = crash_start(commands[i]);
		core_by_death(&crash.process, 0, paths[i]);
	}
	double figures[COUNT(paths)][FIGURES];
	in_turn(measure_open, paths, sizeof(*paths), COUNT(paths), figures[0], FIGURES);
	for (size_t i = 0; i < COUNT(paths); i++) {
		show(format("a core of %s: time", show_size(paths[i])),
		     show_time(figures[i][SECONDS]));
		show(format("a core of %s: memory", show_size(paths[i])),
		     show_bytes(figures[i][MEMORY]));
		unlink(paths[i]);
	}

	/* The margin is for noise: the heap's own state moves the memory by a page or two. */
	at_most("time, huge over small", figures[1][SECONDS] / figures[0][SECONDS], 1.1);
	at_most("memory, huge over small", figures[1][MEMORY] / figures[0][MEMORY], 1.1);
	at_most("peak address space, huge over small",
		figures[1][ADDRESS_SPACE] / figures[0][ADDRESS_SPACE], 1.1);
}

static void compare_stacks(const char *program, const char *arguments)
{
	struct target process = core_start(format("%s %s", program, arguments));
	target_line(&process);
	sh("sleep 0.2");
	core_by_death(&process, SIGABRT, "stack.dump");

	const char *path = sh("readlink -f $(command -v %s)", program);
	const char *commands[] = { "proctool stack --core stack.dump",
				   format("eu-stack --core stack.dump -e %s", path) };
	const char *ours = frame_addrs(commands[0]);
	ENSURE(*ours != '\0' && strcmp(ours, frame_addrs(commands[1])) == 0,
	       "the frames differ from eu-stack's");
	double seconds[COUNT(commands)];
	in_turn(measure_short_command, commands, sizeof(*commands), COUNT(commands), seconds, 1);
	unlink("stack.dump");

	heading(format("The stacks in a core of %s", program));
	show("proctool stack --core", show_time(seconds[0]));
	show("eu-stack --core", show_time(seconds[1]));
	at_most("proctool over eu-stack", seconds[0] / seconds[1], 1);
}

void bench_cores(void)
{
	compare_sizes();
	crash_build("cc -O2", "crash");
	compare_stacks("./crash", "");
	compare_stacks("python3", "-uc 'input(\"ready\\n\")'");
	compare_stacks("node", "-e 'console.log(\"ready\"); process.stdin.resume()'");
}
