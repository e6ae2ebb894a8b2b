/* SPDX-License-Identifier: BSD-2-Clause */
/* However control ends, and whichever process dies, the others are unharmed. */
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "control/subjects.h"

static struct proc_handle *take_some_hits(pid_t pid, unsigned hits)
{
	struct proc_handle *handle = attach(pid, 0);
	break_on_calls(handle);
	for (struct tally tally = { 0 }; tally.hits < hits;)
		ATF_REQUIRE(run_one(handle, &tally));
	return handle;
}

static void attach_and_detach(const char *cc, const char *args, int rounds)
{
	build(cc, "spinner");
	struct target target = start(format("nice -n 19 ./spinner %s", args));
	uint64_t seed = 1;
	for (int round = 0; round < rounds; round++) {
		struct proc_handle *handle = take_some_hits(target.pid, next_random(&seed) % 6);
		if (next_random(&seed) % 2 == 0)
			REQUIRE_OK(proc_continue(handle));
		if (next_random(&seed) % 2 == 0)
			REQUIRE_OK(proc_detach(handle, 0));
		else
			proc_free(handle);
	}
	REQUIRE_HEX(0, tracer_of(target.pid));
	ATF_REQUIRE_STREQ("ok", target_ask(&target, "audit"));
	target_stop(&target);
}

TEST(hundreds_of_rounds_with_a_hot_breakpoint_change_nothing)
{
	attach_and_detach(CC_64, "3", 200);
}

TEST(rounds_with_a_hot_breakpoint_change_nothing_32)
{
	attach_and_detach(CC_32, "3", 40);
}

TEST(rounds_leave_a_blocked_sigtrap_and_its_handler)
{
	attach_and_detach(CC_64, "3 deaf", 30);
}

/* The tracer's own child keeps every descriptor of the handle open. */
_Noreturn static void trace_for_ever(pid_t pid, int ready, int lifeline)
{
	struct proc_handle *handle = take_some_hits(pid, 1);
	char byte;
	if (fork() == 0)
		_exit(read(lifeline, &byte, 1) != 0);
	ATF_REQUIRE(write(ready, "", 1) == 1);
	for (struct tally tally = { 0 };;)
		run_one(handle, &tally);
}

TEST(target_outlives_a_tracer_killed_at_any_moment)
{
	build(CC_64, "spinner");
	struct target target = start_for_any_tracer("nice -n 19 ./spinner 3");
	uint64_t seed = 2;
	for (int round = 0; round < 30; round++) {
		int ready[2];
		int lifeline[2];
		ATF_REQUIRE(pipe(ready) == 0 && pipe(lifeline) == 0);
		pid_t tracer = fork();
		if (tracer == 0) {
			close(lifeline[1]);
			trace_for_ever(target.pid, ready[1], lifeline[0]);
		}
		char byte;
		close(ready[1]);
		ATF_REQUIRE(read(ready[0], &byte, 1) == 1);
		usleep(next_random(&seed) % 2000);
		kill(tracer, SIGKILL);
		REQUIRE_HEX(tracer, waitpid(tracer, NULL, 0));

		/* No thread can answer before the controller has let it go. */
		ATF_REQUIRE_STREQ("ok", target_ask(&target, "audit"));
		await_states(target.pid, "RS");
		close(ready[0]);
		close(lifeline[0]);
		close(lifeline[1]);
	}
	target_stop(&target);
}

TEST(hang_leaves_the_target_stopped_without_breakpoints)
{
	build(CC_64, "spinner");
	struct target target = start("./spinner 2");
	REQUIRE_OK(proc_detach(take_some_hits(target.pid, 3), PRELEASE_HANG));
	REQUIRE_CONTAINS(status_field(target.pid, "State"), "T (stopped)");
	REQUIRE_HEX(0, tracer_of(target.pid));
	await_states(target.pid, "T");
	kill(target.pid, SIGCONT);
	ATF_REQUIRE_STREQ("ok", target_ask(&target, "audit"));
	target_stop(&target);
}

TEST(kill_ends_the_target_and_leaves_its_status_to_its_parent)
{
	build(CC_64, "spinner");
	struct target target = start("./spinner 2");
	REQUIRE_OK(proc_detach(take_some_hits(target.pid, 3), PRELEASE_KILL));
	int status;
	REQUIRE_HEX(target.pid, waitpid(target.pid, &status, WNOHANG));
	REQUIRE_HEX(SIGKILL, status);
	fclose(target.input);
	fclose(target.output);
}

struct killer {
	pid_t pid;
	useconds_t delay;
};

static void *kill_later(void *arg)
{
	const struct killer *killer = arg;
	usleep(killer->delay);
	kill(killer->pid, SIGKILL);
	return NULL;
}

TEST(death_at_any_moment_gives_undead)
{
	build(CC_64, "spinner");
	uint64_t seed = 3;
	for (int round = 0; round < 30; round++) {
		struct target target = start("nice -n 19 ./spinner 3");
		struct proc_handle *handle = take_some_hits(target.pid, 1);
		struct killer killer = { target.pid, next_random(&seed) % 2000 };
		pthread_t thread;
		REQUIRE_OK(pthread_create(&thread, NULL, kill_later, &killer));
		REQUIRE_HEX(SIGKILL, run_to_end(handle).status);
		pthread_join(thread, NULL);
		REQUIRE_OK(proc_detach(handle, 0));
		target_stop(&target);
	}
}

TEST(death_during_a_stop_gives_undead)
{
	build(CC_64, "spinner");
	struct target target = start("./spinner 2");
	struct proc_handle *handle = take_some_hits(target.pid, 1);
	uint64_t addr = addr_of(handle, "a.out", "main");
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	kill(target.pid, SIGKILL);
	REQUIRE_HEX(PS_UNDEAD, proc_wstatus(handle));
	REQUIRE_HEX(PS_UNDEAD, proc_wstatus(handle));
	REQUIRE_HEX(SIGKILL, proc_getwstat(handle));

	unsigned long value;
	REQUIRE_FAILS(proc_continue(handle), -1, ESRCH, "has ended");
	REQUIRE_FAILS(proc_regget(handle, REG_PC, &value), -1, ESRCH, "has ended");
	REQUIRE_FAILS(proc_bkptset(handle, addr, &value), -1, ESRCH, "has ended");
	ATF_REQUIRE_STREQ("main", name_at(handle, addr));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
	target_stop(&target);
}

/* libdtrace uses the result unchecked, while its other threads ask for the state. */
TEST(reason_for_a_stop_outlasts_a_death_that_no_wait_has_reported)
{
	build(CC_64, "spinner");
	struct target target = start("./spinner 1");
	struct proc_handle *handle = attach(target.pid, 0);
	kill(target.pid, SIGKILL);
	while (proc_state(handle) != PS_UNDEAD)
		sched_yield();
	ATF_REQUIRE(proc_getlwpstatus(handle) != NULL);
	REQUIRE_HEX(PR_REQUESTED, proc_getlwpstatus(handle)->pr_why);

	REQUIRE_HEX(PS_UNDEAD, proc_wstatus(handle));
	REQUIRE_FAILS(proc_getlwpstatus(handle), NULL, ESRCH, "ended");
	proc_free(handle);
	target_stop(&target);
}

TEST(death_of_the_controller_gives_lost)
{
	build(CC_64, "callee");
	struct target target = start("./callee");
	struct proc_handle *handle = attach(target.pid, PATTACH_NOSTOP);
	pid_t controller = tracer_of(target.pid);
	ATF_REQUIRE_STREQ(format("%d", getpid()), status_field(controller, "PPid"));
	kill(controller, SIGKILL);

	struct pollfd event = { proc_event_fd(handle), POLLIN, 0 };
	REQUIRE_COUNT(1, poll(&event, 1, -1));
	REQUIRE_HEX(PS_LOST, proc_wstatus(handle));
	REQUIRE_HEX(PS_LOST, proc_state(handle));
	REQUIRE_FAILS(proc_stop(handle), -1, ESRCH, "lost");
	ATF_REQUIRE_STREQ("21 as built", target_ask(&target, "go"));
	REQUIRE_OK(proc_detach(handle, 0));
	target_stop(&target);
	require_no_children();
}

struct waiter {
	struct proc_handle *handle;
	_Atomic pid_t tid;
	int state;
};

static void *wait_for_target(void *arg)
{
	struct waiter *waiter = arg;
	waiter->tid = gettid();
	waiter->state = proc_wstatus(waiter->handle);
	return NULL;
}

TEST(detach_wakes_a_thread_that_waits)
{
	build(CC_64, "callee");
	struct target target = start("./callee");
	struct waiter waiter = { .handle = attach(target.pid, PATTACH_NOSTOP) };
	pthread_t thread;
	REQUIRE_OK(pthread_create(&thread, NULL, wait_for_target, &waiter));
	while (waiter.tid == 0 || strtol(syscall_line(waiter.tid), NULL, 10) != SYS_poll)
		sched_yield();

	REQUIRE_OK(proc_detach(waiter.handle, 0));
	pthread_join(thread, NULL);
	REQUIRE_HEX(PS_LOST, waiter.state);
	target_stop(&target);
}

TEST(vfork_in_progress_does_not_hold_a_detach_up)
{
	build(CC_64, "family");
	struct target target = start("./family slow");
	struct proc_handle *handle = attach(target.pid, PATTACH_NOSTOP);
	break_on_calls(handle);
	ATF_REQUIRE_STREQ("borrowing", target_ask(&target, "go"));
	REQUIRE_OK(proc_stop(handle));
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	REQUIRE_OK(proc_detach(handle, 0));
	ATF_REQUIRE_STREQ("2", target_ask(&target, "go"));
	target_stop(&target);
}
