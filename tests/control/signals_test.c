/* SPDX-License-Identifier: BSD-2-Clause */
/* Signals, job control and sleeping system calls are as they would be without a tracer. */
#include <sys/syscall.h>

#include "control/subjects.h"

static struct proc_handle *set_going(struct target *target, const char *command)
{
	*target = start(command);
	struct proc_handle *handle = attach(target->pid, 0);
	break_on_calls(handle);
	nudge(target);
	return handle;
}

static void finish(struct target *target, struct proc_handle *handle, const struct tally *tally)
{
	REQUIRE_HEX(0, tally->status);
	REQUIRE_COUNT(strtoul(target_line(target), NULL, 10), tally->hits);
	proc_free(handle);
	target_stop(target);
}

static bool at_breakpoint(struct proc_handle *handle)
{
	const lwpstatus_t *status = proc_getlwpstatus(handle);
	return status != NULL && status->pr_why == PR_FAULTED;
}

/* Each pair is sent while the thread stands on a breakpoint, so it is pending during the step. */
TEST_BOTH(queued_signals_arrive_once_in_order_even_during_a_step)
{
	build(cc, "signals");
	struct target target;
	struct proc_handle *handle = set_going(&target, "./signals queue");
	struct tally tally = { 0 };
	for (int sent = 0; run_one(handle, &tally);)
		for (int i = 0; i < 2 && sent < 500 && at_breakpoint(handle); i++)
			REQUIRE_OK(sigqueue(target.pid, SIGRTMIN, (union sigval){ sent++ }));
	REQUIRE_COUNT(500, tally.signals[SIGRTMIN]);
	finish(&target, handle, &tally);
}

TEST_BOTH(targets_own_traps_reach_its_handler)
{
	build(cc, "signals");
	struct target target;
	struct proc_handle *handle = set_going(&target, "./signals trap");
	struct tally tally = run_to_end(handle);
	REQUIRE_COUNT(20, tally.signals[SIGTRAP]);
	finish(&target, handle, &tally);

	handle = set_going(&target, "./signals trap");
	break_at(handle, "a.out", "own_trap");
	tally = run_to_end(handle);
	REQUIRE_COUNT(20, tally.signals[SIGTRAP]);
	tally.hits -= 10;
	finish(&target, handle, &tally);
}

TEST(breakpoints_work_with_sigtrap_blocked_or_ignored)
{
	build(CC_64, "signals");
	struct target target;
	struct proc_handle *handle = set_going(&target, "./signals deaf");
	struct tally tally = run_to_end(handle);
	REQUIRE_COUNT(8, tally.hits);
	finish(&target, handle, &tally);
}

TEST(signal_that_cannot_be_held_back_does_not_repeat_a_hit)
{
	build(CC_64, "signals");
	struct target target;
	struct proc_handle *handle = set_going(&target, "./signals endless");
	struct tally tally = { 0 };
	for (int sent = 0; run_one(handle, &tally);)
		if (at_breakpoint(handle) && sent <= 20)
			REQUIRE_OK(syscall(SYS_tgkill, target.pid, target.pid,
					   sent++ < 20 ? SIGTRAP : SIGUSR1));
	REQUIRE_COUNT(20, tally.signals[SIGTRAP]);
	finish(&target, handle, &tally);
}

TEST(fault_under_a_breakpoint_is_delivered_at_its_instruction)
{
	build(CC_64, "signals");
	struct target target;
	struct proc_handle *handle = set_going(&target, "./signals fault");
	uint64_t addr = break_at(handle, "a.out", "faulty");
	run_to_breakpoint(handle, addr);
	run_to(handle, PR_SIGNALLED, SIGSEGV);
	REQUIRE_HEX(W_STOPCODE(SIGSEGV), proc_getwstat(handle));
	unsigned long pc;
	REQUIRE_OK(proc_regget(handle, REG_PC, &pc));
	REQUIRE_HEX(addr, pc);

	run_to_breakpoint(handle, addr);
	struct tally tally = run_to_end(handle);
	finish(&target, handle, &tally);
}

static void run_to_signal(struct proc_handle *handle, struct tally *tally, int signal)
{
	while (proc_getlwpstatus(handle)->pr_why != PR_SIGNALLED)
		ATF_REQUIRE(run_one(handle, tally));
	REQUIRE_HEX(signal, proc_getlwpstatus(handle)->pr_what);
}

static unsigned calls_so_far(struct proc_handle *handle)
{
	unsigned calls;
	REQUIRE_COUNT(sizeof(calls),
		      proc_read(handle, &calls, sizeof(calls), addr_of(handle, "a.out", "calls")));
	return calls;
}

TEST(job_control_stops_and_continues_a_traced_target)
{
	build(CC_64, "signals");
	struct target target;
	struct proc_handle *handle = set_going(&target, "./signals endless");
	struct tally tally = { 0 };
	for (int round = 0; round < 10; round++) {
		for (int i = 0; i <= round; i++)
			ATF_REQUIRE(run_one(handle, &tally));
		kill(target.pid, SIGSTOP);
		run_to_signal(handle, &tally, SIGSTOP);
		REQUIRE_OK(proc_continue(handle));

		int status;
		REQUIRE_HEX(target.pid, waitpid(target.pid, &status, WUNTRACED));
		REQUIRE_HEX(W_STOPCODE(SIGSTOP), status);
		unsigned calls = calls_so_far(handle);
		REQUIRE_OK(proc_stop(handle));
		REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
		REQUIRE_OK(proc_continue(handle));

		kill(target.pid, SIGCONT);
		REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
		REQUIRE_HEX(SIGCONT, proc_getlwpstatus(handle)->pr_what);
		REQUIRE_COUNT(calls, calls_so_far(handle));
	}
	kill(target.pid, SIGUSR1);
	while (run_one(handle, &tally))
		continue;
	finish(&target, handle, &tally);
}

TEST(process_stopped_before_the_attach_is_stopped_after_the_detach)
{
	build(CC_64, "spinner");
	struct target target = start("./spinner 2");
	kill(target.pid, SIGSTOP);
	await_states(target.pid, "T");

	struct proc_handle *handle = attach(target.pid, 0);
	unsigned calls = calls_so_far(handle);
	break_on_calls(handle);
	REQUIRE_OK(proc_continue(handle));
	REQUIRE_OK(proc_detach(handle, 0));
	REQUIRE_CONTAINS(status_field(target.pid, "State"), "T (stopped)");
	await_states(target.pid, "T");

	handle = attach(target.pid, PATTACH_RDONLY);
	REQUIRE_COUNT(calls, calls_so_far(handle));
	kill(target.pid, SIGCONT);
	ATF_REQUIRE_STREQ("ok", target_ask(&target, "audit"));
	proc_free(handle);
	target_stop(&target);
}

TEST(signal_of_the_last_stop_is_delivered_by_a_detach)
{
	build(CC_64, "callee");
	struct target target = start("./callee");
	struct proc_handle *handle = attach(target.pid, 0);
	kill(target.pid, SIGTERM);
	run_to(handle, PR_SIGNALLED, SIGTERM);
	REQUIRE_OK(proc_detach(handle, 0));

	int status = await_status(&target);
	REQUIRE_HEX(SIGTERM, status);
}

TEST_BOTH(sleeping_calls_never_see_eintr)
{
	build(cc, "waits");
	struct target target = start("./waits line");
	for (int round = 0; round < 5; round++) {
		await_states(target.pid, "S");
		struct proc_handle *handle = attach(target.pid, PATTACH_NOSTOP);
		for (int stop = 0; stop < round; stop++) {
			await_states(target.pid, "S");
			REQUIRE_OK(proc_stop(handle));
			REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
			REQUIRE_OK(proc_continue(handle));
		}

		/* This one is ignored, and so would wake nobody who was not traced. */
		await_states(target.pid, "S");
		REQUIRE_OK(syscall(SYS_tgkill, target.pid, target.pid, SIGWINCH));
		REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
		REQUIRE_OK(proc_detach(handle, 0));
	}
	ATF_REQUIRE_STREQ("ok", target_ask(&target, "go"));
	target_stop(&target);
}

TEST(detach_at_the_entry_of_a_wait_does_not_break_it)
{
	build(CC_64, "waits");
	struct target target = start("./waits timer");
	struct proc_handle *handle = attach(target.pid, 0);
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_SYSENTRY));
	nudge(&target);
	do {
		REQUIRE_OK(proc_continue(handle));
		REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	} while (proc_getlwpstatus(handle)->pr_what != SYS_epoll_wait);
	REQUIRE_OK(proc_detach(handle, 0));

	int status = await_status(&target);
	REQUIRE_HEX(0, status);
}

TEST_BOTH(time_limit_expires_under_a_stream_of_ignored_signals)
{
	build(cc, "waits");
	struct target target;
	struct proc_handle *handle = set_going(&target, "./waits idle");
	while (proc_continue(handle) == 0) {
		usleep(2000); /* to find it asleep more often than not */
		kill(target.pid, SIGWINCH);
		proc_wstatus(handle);
	}
	REQUIRE_HEX(PS_UNDEAD, proc_wstatus(handle));
	REQUIRE_HEX(0, proc_getwstat(handle));
	proc_free(handle);
	target_stop(&target);
}

TEST_BOTH(endless_wait_outlasts_ignored_signals)
{
	build(cc, "waits");
	struct target target;
	struct proc_handle *handle = set_going(&target, "./waits semop");
	for (int i = 0; i <= 5; i++) {
		REQUIRE_OK(proc_continue(handle));
		await_states(target.pid, "SZ");
		kill(target.pid, i < 5 ? SIGWINCH : SIGUSR1);
		REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	}
	REQUIRE_HEX(0, run_to_end(handle).status);
	proc_free(handle);
	target_stop(&target);
}

TEST_BOTH(time_limit_expires_beside_a_hot_breakpoint)
{
	build(cc, "waits");
	struct target target;
	struct proc_handle *handle = set_going(&target, "./waits timer");
	REQUIRE_HEX(0, run_to_end(handle).status);
	proc_free(handle);
	target_stop(&target);
}
