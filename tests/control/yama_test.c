/* SPDX-License-Identifier: BSD-2-Clause */
/* An ordinary user attaches to a descendant. That is hard only under Yama, as in the guests. */
#include "control/subjects.h"

static struct target start_as_ordinary(const char *cc, const char *name, const char *pattern)
{
	setenv("PROGRAM", build_for_ordinary_user(cc, name), 1);
	return start(pattern);
}

static void require_hit(pid_t pid, struct target *target)
{
	struct proc_handle *handle = attach(pid, 0);
	uint64_t addr = break_at(handle, "a.out", "sum");
	nudge(target);
	run_to_breakpoint(handle, addr);
	REQUIRE_OK(proc_detach(handle, 0));
	ATF_REQUIRE_STREQ("21 as built", target_line(target));
}

TEST_BOTH(own_child_can_be_attached_again_and_again)
{
	struct target target = start_as_ordinary(cc, "callee", "\"$PROGRAM\"");
	for (int round = 0; round < 3; round++)
		require_hit(target.pid, &target);
	ATF_REQUIRE(waitpid(target.pid, NULL, WNOHANG | WUNTRACED) == 0);
	target_stop(&target);
}

TEST(grandchild_can_be_attached)
{
	struct target target =
		start_as_ordinary(CC_64, "callee", "sh -c 'exec 3<&0; \"$PROGRAM\" <&3 & wait'");
	require_hit((pid_t)strtol(sh("pgrep -P %d", target.pid), NULL, 10), &target);
	target_stop(&target);
}

TEST(child_that_is_stopped_stays_so)
{
	struct target target = start_as_ordinary(CC_64, "callee", "\"$PROGRAM\"");
	kill(target.pid, SIGSTOP);
	await_states(target.pid, "T");
	REQUIRE_OK(proc_detach(attach(target.pid, 0), 0));
	await_states(target.pid, "T");
	kill(target.pid, SIGCONT);
	ATF_REQUIRE_STREQ("21 as built", target_ask(&target, "go"));
	target_stop(&target);
}

TEST(child_with_a_filter_of_its_own_makes_no_call_for_us)
{
	struct target target = start_as_ordinary(CC_64, "sigtrap", "\"$PROGRAM\" sandbox");
	struct proc_handle *handle;
	if (yama_wants_ancestors()) {
		REQUIRE_FAILS(proc_attach(target.pid, 0, &handle), EPERM, EPERM, "seccomp filter");
	} else {
		REQUIRE_OK(proc_attach(target.pid, 0, &handle));
		proc_free(handle);
	}
	nudge(&target);
	REQUIRE_HEX(0, await_status(&target));
}
