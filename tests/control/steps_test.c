/* SPDX-License-Identifier: BSD-2-Clause */
/* Single steps, and resuming one thread. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>

#include "control/debugging.h"

#define MAX_ROUTE 32

/* Gives the addresses of walk()'s instructions, as the assembler has listed them. */
static size_t read_route(struct proc_handle *handle, uint64_t route[MAX_ROUTE])
{
	size_t word = proc_getmodel(handle) == PR_MODEL_LP64 ? 8 : 4;
	uint64_t addr = addr_of(handle, "a.out", "route");
	for (size_t count = 0;; count++) {
		route[count] = 0;
		REQUIRE_HEX(word, proc_read(handle, &route[count], word, addr + count * word));
		if (route[count] == 0)
			return count;
	}
}

static struct proc_event step(struct proc_handle *handle, pid_t tid, unsigned flags)
{
	resume(handle, tid, PROC_RESUME_STEP | flags);
	return EXPECT(handle, STEP);
}

static void walk(const char *cc, bool with_breakpoints, unsigned stops)
{
	struct proc_handle *handle = debug(cc, "walk");
	uint64_t addr = break_at(handle, "a.out", "walk");
	RUN_UNTIL(handle, BREAKPOINT);
	REQUIRE_OK(proc_set_stops(handle, stops));
	uint64_t route[MAX_ROUTE];
	size_t count = read_route(handle, route);
	REQUIRE_COUNT(18, count);

	unsigned long saved;
	for (size_t i = 1; with_breakpoints && i < count; i++)
		REQUIRE_OK(proc_bkptset(handle, route[i], &saved));
	if (!with_breakpoints)
		REQUIRE_OK(proc_bkptdel(handle, addr, 0));
	for (size_t i = 1; i < count; i++)
		REQUIRE_HEX(route[i], step(handle, 0, 0).pc);

	/* A thread that has only come to stand at a breakpoint has yet to hit it. */
	if (with_breakpoints)
		REQUIRE_HEX(route[count - 1], RUN_UNTIL(handle, BREAKPOINT).pc);
	finish(handle, 0);
}

TEST_BOTH(step_runs_one_instruction_of_any_kind)
{
	walk(cc, false, 0);
	walk(cc, true, 0);
	walk(cc, true, PROC_STOP_THREAD_ONLY);
}

TEST_BOTH(step_enters_a_signal_handler)
{
	struct proc_handle *handle = debug(cc, "signal");
	uint64_t handler = addr_of(handle, "a.out", "on_signal");
	break_at(handle, "a.out", "stepped");
	uint64_t interrupted = RUN_UNTIL(handle, SIGNAL).pc;
	REQUIRE_HEX(handler, step(handle, 0, 0).pc);
	for (int steps = 0; step(handle, 0, 0).pc != interrupted; steps++)
		ATF_REQUIRE_MSG(steps < 100, "the steps did not return from the handler");

	RUN_UNTIL(handle, BREAKPOINT);
	REQUIRE_OK(proc_set_signal(handle, 0, SIGUSR2));
	REQUIRE_HEX(handler, step(handle, 0, 0).pc);
	RUN_UNTIL(handle, BREAKPOINT); /* the handler has returned to it */
	REQUIRE_COUNT(0, read_variable(handle, "calls"));
	finish(handle, 11);
}

TEST(step_with_an_ignored_signal_runs_the_instruction)
{
	struct proc_handle *handle = debug(CC_64, "signal");
	break_at(handle, "a.out", "stepped");
	RUN_UNTIL(handle, SIGNAL);
	RUN_UNTIL(handle, BREAKPOINT);
	REQUIRE_OK(proc_set_signal(handle, 0, SIGWINCH));
	step(handle, 0, 0);
	REQUIRE_COUNT(1, read_variable(handle, "calls"));
	finish(handle, 1);
}

/* Steps the reader until a step does not end, as it sleeps in its call. */
static void step_into_read(struct proc_handle *handle, pid_t tid)
{
	struct proc_event event = { .size = sizeof(event) };
	for (;;) {
		resume(handle, tid, PROC_RESUME_STEP | PROC_RESUME_ALONE);
		while (proc_wait_event(handle, 5, &event) == 0)
			if (status_field(tid, "State")[0] == 'S')
				return;
		REQUIRE_HEX(PROC_EVENT_STEP, event.kind);
	}
}

TEST_BOTH(step_lasts_for_a_call_that_sleeps)
{
	struct proc_handle *handle = debug(format("%s -Wl,-z,now", cc), "reader");
	break_at(handle, "a.out", "stepped");
	pid_t reader = RUN_UNTIL(handle, BREAKPOINT).tid;
	step_into_read(handle, reader);

	/* The stop calls the step off. The next step takes the interrupted call up again. */
	REQUIRE_OK(proc_stop(handle));
	EXPECT(handle, STOP);
	struct proc_regs before;
	REQUIRE_OK(proc_get_regs(handle, reader, &before));
	write_variable(handle, "go", 1);
	struct proc_event event = step(handle, reader, 0);
	ATF_REQUIRE(event.tid == reader && event.pc == before.pc);
	unsigned long result;
	REQUIRE_OK(proc_regget(handle, REG_RVAL1, &result));
	REQUIRE_HEX(1, result);
	finish(handle, 0);
}

TEST(step_through_the_loaders_hook_finds_the_new_objects)
{
	build_plugin(CC_64, "plugin", 1);
	struct proc_handle *handle = debug(CC_64, "plugin");
	break_at(handle, "a.out", "main");
	RUN_UNTIL(handle, BREAKPOINT);
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_LOADER));
	RUN_UNTIL(handle, LOADER);
	struct proc_event event;
	do {
		resume(handle, 0, PROC_RESUME_STEP);
		event = next_event(handle);
	} while (event.kind == PROC_EVENT_STEP);
	ATF_REQUIRE(event.kind == PROC_EVENT_LOADER && event.loader_state == RD_CONSISTENT);
	ATF_REQUIRE(step(handle, 0, 0).pc != event.pc);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(thread_that_is_resumed_alone_is_the_only_one_to_run)
{
	struct proc_handle *handle = debug(CC_64, "spinner");
	break_at(handle, "a.out", "stepped");
	pid_t main_thread = RUN_UNTIL(handle, BREAKPOINT).tid;
	pid_t tids[2];
	REQUIRE_COUNT(2, proc_threads(handle, tids, 2));
	pid_t spinner = tids[tids[0] == main_thread];

	unsigned spins = read_variable(handle, "spins");
	resume(handle, spinner, PROC_RESUME_ALONE);
	while (read_variable(handle, "spins") == spins)
		sched_yield();
	REQUIRE_COUNT(0, read_variable(handle, "calls"));

	/* With its exit nothing runs any more, which is a stop. */
	write_variable(handle, "go", 1);
	REQUIRE_HEX(main_thread, EXPECT(handle, STOP).tid);
	REQUIRE_COUNT(1, proc_threads(handle, NULL, 0));
	REQUIRE_COUNT(0, read_variable(handle, "calls"));
	step(handle, main_thread, PROC_RESUME_ALONE);
	REQUIRE_COUNT(1, read_variable(handle, "calls"));
	finish(handle, 0);
}

/* gdb's way: the breakpoint is out, and the other threads are held, for one step. */
TEST(hits_are_exact_when_the_client_steps_over_them)
{
	struct proc_handle *handle = debug(CC_64, "crowd");
	break_on_calls(handle);
	for (int hit = 0; hit < CROWD_HITS; hit++) {
		struct proc_event event = RUN_UNTIL(handle, BREAKPOINT);
		unsigned long saved;
		REQUIRE_OK(proc_bkptdel(handle, event.addr, 0));
		REQUIRE_HEX(event.tid, step(handle, 0, PROC_RESUME_ALONE).tid);
		REQUIRE_OK(proc_bkptset(handle, event.addr, &saved));
	}
	finish(handle, 0);
}

/* The signal is one that a fault could have raised, and its handler never returns. */
TEST(step_into_a_handler_that_jumps_away_loses_nothing)
{
	const unsigned modes[] = { 0, PROC_STOP_THREAD_ONLY };
	for (size_t i = 0; i < COUNT(modes); i++) {
		struct proc_handle *handle = debug(CC_64, "jump");
		REQUIRE_OK(proc_set_stops(handle, modes[i]));
		break_at(handle, "a.out", "stepped");
		RUN_UNTIL(handle, BREAKPOINT);
		REQUIRE_OK(proc_set_signal(handle, 0, SIGUSR1));
		REQUIRE_OK(proc_set_siginfo(handle, 0,
					    &(siginfo_t){ .si_signo = SIGUSR1, .si_code = 1 }));
		REQUIRE_HEX(addr_of(handle, "a.out", "jump_back"), step(handle, 0, 0).pc);
		RUN_UNTIL(handle, BREAKPOINT);
		finish(handle, 1);
	}
}

/* Containers often forbid userfaultfd(), and the program then exits with 96. */
TEST(step_of_a_load_may_wait_for_another_thread)
{
	struct proc_handle *handle = debug(CC_64, "lazy");
	uint64_t addr = break_at(handle, "a.out", "loading");
	resume(handle, 0, 0);
	struct proc_event event = next_event(handle);
	if (event.kind == PROC_EVENT_EXIT) {
		REQUIRE_HEX(W_EXITCODE(96, 0), event.status);
		proc_free(handle);
		return;
	}
	REQUIRE_OK(proc_bkptdel(handle, addr, 0));
	resume(handle, 0, PROC_RESUME_STEP | PROC_RESUME_ALONE);
	REQUIRE_OK(proc_stop(handle));
	REQUIRE_HEX(addr, EXPECT(handle, STOP).pc);

	break_at(handle, "a.out", "emulated");
	resume(handle, event.tid, PROC_RESUME_STEP);
	EXPECT(handle, BREAKPOINT);
	ATF_REQUIRE(step(handle, event.tid, 0).pc > addr);
	finish(handle, 0);
}

TEST_BOTH(stop_does_not_repeat_the_hit_of_a_call_that_sleeps)
{
	int input[2];
	ATF_REQUIRE(pipe2(input, O_CLOEXEC) == 0 && dup2(input[0], 0) == 0);
	struct proc_handle *handle = debug(cc, "read");
	break_at(handle, "a.out", "reading");
	pid_t pid = RUN_UNTIL(handle, BREAKPOINT).pid;
	for (int round = 0; round < 3; round++) {
		resume(handle, 0, 0);
		await_states(pid, "S");
		REQUIRE_OK(proc_stop(handle));
		EXPECT(handle, STOP);
	}
	REQUIRE_HEX(1, write(input[1], "x", 1));
	finish(handle, 1);
}

/* The first thread's next event, though the client has not taken it, stops the second again. */
TEST(threads_are_resumed_one_by_one_while_events_come)
{
	struct proc_handle *handle = debug(CC_64, "spinner");
	break_at(handle, "a.out", "stepped");
	pid_t first = RUN_UNTIL(handle, BREAKPOINT).tid;
	pid_t tids[2];
	REQUIRE_COUNT(2, proc_threads(handle, tids, 2));
	resume(handle, first, PROC_RESUME_STEP | PROC_RESUME_ALONE);
	REQUIRE_HEX(1, poll(&(struct pollfd){ proc_event_fd(handle), POLLIN, 0 }, 1, -1));
	resume(handle, tids[tids[0] == first], PROC_RESUME_ALONE);
	EXPECT(handle, STEP);
	await_states(first, "t");
	finish(handle, 0);
}
