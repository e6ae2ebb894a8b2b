/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Single steps and hits of a conditional breakpoint: gdb through our server and through its own,
 * gdb by itself, and a client of the library. Then hits that stop only their own thread.
 */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "bench/caller.h"

#define GDB_STEPS     1000
#define GDB_HITS      1000
#define LIBRARY_STEPS 10000
#define LIBRARY_HITS  20000

/* work()'s argument counts up from 0, so this is false at every hit. */
#define FALSE_CONDITION "$rdi < 0"
#define DWARF_RDI	5

static const struct debugger {
	const char *name;
	const char *start; /* gdb's options that run `./caller $CALLS`; NULL for the library */
} debuggers[] = {
	{ "gdb through proctool gdbserver",
	  "-ex \"target remote | proctool gdbserver -- ./caller $CALLS\"" },
	{ "gdb through gdbserver", "-ex \"target remote | gdbserver - ./caller $CALLS\"" },
	{ "gdb by itself", "-ex \"starti $CALLS\"" },
	{ "libproc", NULL },
};

enum {
	OURS,
	THEIRS,
	NATIVE,
	LIBRARY
};

static char *run_gdb(const struct debugger *debugger, long calls, const char *commands)
{
	return sh("CALLS=%ld; gdb -nx -batch -iex 'set sysroot /' -iex 'set debug-file-directory "
		  "/none' "
		  "-ex 'set breakpoint condition-evaluation host' %s %s ./caller 2>&1 </dev/null",
		  calls, debugger->start, commands);
}

static double number_after(const char *output, const char *label)
{
	const char *found = strstr(output, label);
	ENSURE(found != NULL, "there is no '%s' in: %s", label, output);
	return strtod(found + strlen(label), NULL);
}

/* Returns it stopped at the first call of work(), with the breakpoint still set. */
static struct proc_handle *run_to_work(long calls, char *idle_threads, unsigned stops,
				       struct proc_event *event)
{
	struct proc_handle *handle = caller_open(calls, idle_threads);
	unsigned long saved;
	caller_break(handle, &saved);
	*event = (struct proc_event){ .size = sizeof(*event) };
	ENSURE(proc_wait_event(handle, -1, event) == 1 && proc_set_stops(handle, stops) == 0 &&
		       proc_resume(handle, 0, 0) == 0 && proc_wait_event(handle, -1, event) == 1 &&
		       event->kind == PROC_EVENT_BREAKPOINT,
	       "%s", proc_errmsg());
	return handle;
}

static double library_steps_a_second(void)
{
	struct proc_event event;
	struct proc_handle *handle = run_to_work(LIBRARY_STEPS, NULL, 0, &event);
	ENSURE(proc_bkptdel(handle, event.addr, 0) == 0, "%s", proc_errmsg());

	double start = now();
	for (long i = 0; i < LIBRARY_STEPS; i++) {
		uint64_t pc = event.pc;
		ENSURE(proc_resume(handle, 0, PROC_RESUME_STEP) == 0 &&
			       proc_wait_event(handle, -1, &event) == 1,
		       "%s", proc_errmsg());
		ENSURE(event.kind == PROC_EVENT_STEP && event.pc != pc, "a step did not move");
	}
	double seconds = now() - start;
	proc_detach(handle, PRELEASE_KILL);
	return LIBRARY_STEPS / seconds;
}

/* gdb times itself. Figure 1 is where the steps led, which is the same for every gdb. */
static void measure_steps(const void *arg, double *figures)
{
	const struct debugger *debugger = arg;
	if (debugger->start == NULL) {
		figures[0] = library_steps_a_second();
		return;
	}
	const char *output = run_gdb(
		debugger, GDB_STEPS,
		format("-ex 'tbreak *work' -ex continue -ex 'set suppress-cli-notifications on' "
		       "-ex 'python import time; start = time.monotonic()' -ex 'stepi %d' "
		       "-ex 'python print(\"seconds\", time.monotonic() - start)' "
		       "-ex 'printf \"place %%ld\\n\", (long)$pc - (long)&work'",
		       GDB_STEPS));
	figures[0] = GDB_STEPS / number_after(output, "seconds ");
	figures[1] = number_after(output, "place ");
}

/* No debugger can step faster than a loop that only asks the kernel and waits. */
static void measure_bare_steps(const void *arg, double *figures)
{
	(void)arg;
	pid_t child = fork();
	ENSURE(child >= 0, "fork: %m");
	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execl("./caller", "./caller", "1000000", (char *)NULL);
		_exit(1);
	}
	ENSURE(waitpid(child, NULL, 0) == child, "waitpid: %m");

	double start = now();
	for (long i = 0; i < LIBRARY_STEPS; i++)
		ENSURE(ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0 &&
			       waitpid(child, NULL, 0) == child,
		       "a step failed: %m");
	figures[0] = LIBRARY_STEPS / (now() - start);
	kill(child, SIGKILL);
	waitpid(child, NULL, 0);
}

static void show_bare_steps(void)
{
	double rate;
	in_turn(measure_bare_steps, "", 0, 1, &rate, 1);
	show("a bare loop of ptrace() and waitpid()", format("%.0f", rate));
}

/* At each hit it reads the argument, as a condition would. */
static double library_hits_a_second(char *idle_threads, unsigned stops)
{
	struct proc_event event;
	struct proc_handle *handle = run_to_work(LIBRARY_HITS, idle_threads, stops, &event);
	long hits = 0;
	while (event.kind == PROC_EVENT_BREAKPOINT) {
		struct proc_regs regs;
		ENSURE(proc_get_regs(handle, event.tid, &regs) == 0 &&
			       proc_resume(handle, 0, 0) == 0 &&
			       proc_wait_event(handle, -1, &event) == 1,
		       "%s", proc_errmsg());
		hits += regs.dwarf[DWARF_RDI] == (uint64_t)hits;
	}
	proc_free(handle);
	return caller_rate(sh("cat log"), LIBRARY_HITS, hits);
}

static void measure_conditions(const void *arg, double *figures)
{
	const struct debugger *debugger = arg;
	if (debugger->start == NULL) {
		figures[0] = library_hits_a_second(NULL, 0);
		return;
	}
	const char *output =
		run_gdb(debugger, GDB_HITS,
			"-ex 'set $hits = 0' -ex 'break *work if ++$hits && " FALSE_CONDITION
			"' -ex continue -ex 'printf \"hits %d\\n\", $hits'");
	figures[0] = caller_rate(output, GDB_HITS, (long)number_after(output, "hits "));
}

static void compare_debuggers(const char *title, void (*measure)(const void *, double *))
{
	double figures[COUNT(debuggers)][2];
	in_turn(measure, debuggers, sizeof(*debuggers), COUNT(debuggers), figures[0], 2);
	ENSURE(figures[OURS][1] == figures[THEIRS][1], "gdb ended elsewhere with our server");

	heading(title);
	for (size_t i = 0; i < COUNT(debuggers); i++)
		show(debuggers[i].name, format("%.0f", figures[i][0]));
	at_least("proctool gdbserver over gdbserver", figures[OURS][0] / figures[THEIRS][0], 0.8);
	at_least("libproc over gdb through gdbserver", figures[LIBRARY][0] / figures[THEIRS][0], 3);
	at_least("libproc over gdb by itself", figures[LIBRARY][0] / figures[NATIVE][0], 3);
}

static void measure_hit_of_one_thread(const void *arg, double *figures)
{
	figures[0] =
		1 / library_hits_a_second(format("%d", *(const int *)arg), PROC_STOP_THREAD_ONLY);
}

static void compare_idle_threads(void)
{
	const int threads[] = { 0, 1000 };
	double seconds[COUNT(threads)];
	in_turn(measure_hit_of_one_thread, threads, sizeof(*threads), COUNT(threads), seconds, 1);

	heading("A hit that stops only its own thread");
	show("alone", show_time(seconds[0]));
	show("among 1000 idle threads", show_time(seconds[1]));
	at_most("among 1000 over alone", seconds[1] / seconds[0], 1.2);
}

void bench_debugger(void)
{
	caller_build();
	compare_debuggers("Single steps a second", measure_steps);
	show_bare_steps();
	compare_debuggers("Hits a second of a breakpoint whose condition is false",
			  measure_conditions);
	compare_idle_threads();
}
