/* SPDX-License-Identifier: BSD-2-Clause */
/* Stops do not extend a target's time limits. If they did, these cases would never end. */
#include <poll.h>

#include "control/subjects.h"

static const char *const calls[] = { "epoll", "signal", "socket" };

static bool has_answered(const struct target *target)
{
	return poll(&(struct pollfd){ fileno(target->output), POLLIN, 0 }, 1, 60) == 1;
}

static unsigned finish(struct target *target)
{
	unsigned interruptions = strtoul(target_line(target), NULL, 10);
	nudge(target);
	REQUIRE_HEX(0, await_status(target));
	return interruptions;
}

TEST_BOTH(timer_expires_under_repeated_attaches)
{
	build(cc, "timers");
	for (size_t i = 0; i < COUNT(calls); i++) {
		struct target target = start(format("./timers %s 600 rest later", calls[i]));
		nudge(&target);
		while (!has_answered(&target))
			proc_free(attach(target.pid, 0));
		finish(&target);
	}
}

TEST(wait_that_began_unseen_ends_with_eintr)
{
	build(CC_64, "timers");
	for (size_t i = 0; i < COUNT(calls); i++) {
		struct target target = start(format("./timers %s 1000000 never", calls[i]));
		await_states(target.pid, "S");
		REQUIRE_OK(proc_detach(attach(target.pid, 0), 0));
		REQUIRE_COUNT(1, finish(&target));
	}
}

static void sample_until_answered(struct proc_handle *handle, const struct target *target)
{
	while (proc_continue(handle) == 0 && !has_answered(target) && proc_stop(handle) == 0)
		proc_wstatus(handle);
	proc_free(handle);
}

TEST(program_that_retries_with_its_whole_limit_is_left_asleep)
{
	build(CC_64, "timers");
	for (size_t i = 0; i < COUNT(calls); i++) {
		struct target target = start(format("./timers %s 600 whole later", calls[i]));
		nudge(&target);
		sample_until_answered(attach(target.pid, 0), &target);
		ATF_REQUIRE(finish(&target) <= 2);
	}
}

TEST(wait_that_was_seen_to_begin_sees_no_eintr)
{
	build(CC_64, "timers");
	for (size_t i = 0; i < 2; i++) {
		struct target target = start(format("./timers %s 600 never later", calls[i]));
		struct proc_handle *handle = attach(target.pid, 0);
		nudge(&target);
		sample_until_answered(handle, &target);
		REQUIRE_COUNT(0, finish(&target));
	}
}

/* An ignored signal wakes the target, well into a wait that the controller saw begin. */
static struct proc_handle *restart_late(struct target *target, const char *command)
{
	*target = start(command);
	struct proc_handle *handle = attach(target->pid, 0);
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_SYSENTRY));
	nudge(target);
	do
		ATF_REQUIRE(run_one(handle, &(struct tally){ 0 }));
	while (strcmp(proc_syscall_name(handle, proc_getlwpstatus(handle)->pr_what),
		      "epoll_wait") != 0);
	REQUIRE_OK(proc_set_stops(handle, 0));
	REQUIRE_OK(proc_continue(handle));
	await_states(target->pid, "S");
	usleep(200000);
	kill(target->pid, SIGWINCH);
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	return handle;
}

/* The client continues only after the deadline. A plain restart would wait the whole time again. */
TEST(restarted_wait_ends_at_its_first_deadline)
{
	build(CC_64, "timers");
	struct target target;
	struct proc_handle *handle = restart_late(&target, "./timers epoll 3000 never later");
	sleep(3);
	REQUIRE_OK(proc_continue(handle));
	ATF_REQUIRE(poll(&(struct pollfd){ fileno(target.output), POLLIN, 0 }, 1, 2900) == 1);
	proc_free(handle);
	REQUIRE_COUNT(0, finish(&target));
}

TEST(restarted_wait_is_not_left_to_oversleep_by_a_detach)
{
	build(CC_64, "timers");
	for (int resumed = 0; resumed < 2; resumed++) {
		struct target target;
		struct proc_handle *handle =
			restart_late(&target, "./timers epoll 1000000 never later");
		if (resumed) {
			REQUIRE_OK(proc_continue(handle));
			await_states(target.pid, "S");
		}
		REQUIRE_OK(proc_detach(handle, 0));
		REQUIRE_COUNT(1, finish(&target));
	}
}
