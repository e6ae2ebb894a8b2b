/* SPDX-License-Identifier: BSD-2-Clause */
/* Children run free while their parent keeps its breakpoints, and an exec starts afresh. */
#include <sys/syscall.h>

#include "control/subjects.h"

static void raise_children(const char *mode)
{
	struct target target = start(format("./family %s", mode));
	struct proc_handle *handle = attach(target.pid, 0);
	break_on_calls(handle);
	break_at(handle, "libc", "execve");
	nudge(&target);
	struct tally tally = run_to_end(handle);
	ATF_REQUIRE_MSG(tally.status == 0 && tally.hits == 440, "%s: status %#x, %u hits", mode,
			tally.status, tally.hits);
	proc_free(handle);
	target_stop(&target);
}

TEST_BOTH(children_run_to_their_end_untraced)
{
	build(cc, "family");
	raise_children("fork");
	raise_children("vfork");
	raise_children("spawn");
	raise_children("system");
}

TEST(vfork_child_may_wait_for_another_thread)
{
	build(CC_64, "family");
	raise_children("needy");
}

TEST_BOTH(clone_without_a_thread_is_not_the_target)
{
	build(cc, "family");
	raise_children("shared");
	raise_children("silent");
}

TEST(child_that_shares_memory_outlives_the_target)
{
	build(CC_64, "family");
	struct target target = start("./family heir");
	struct proc_handle *handle = attach(target.pid, 0);
	break_on_calls(handle);
	nudge(&target);
	REQUIRE_HEX(0, run_to_end(handle).status);
	ATF_REQUIRE_STREQ("survived", target_line(&target));
	proc_free(handle);
	target_stop(&target);
}

static void follow_execs(int count, const char *who)
{
	struct proc_handle *handle = create(format("./execs %d %s", count, who));
	for (int i = 0;; i++) {
		uint64_t addr = break_at(handle, "a.out", "stepped");
		run_to_breakpoint(handle, addr);
		if (i == count)
			break;
		run_to(handle, PR_SYSEXIT, SYS_execve);
		REQUIRE_HEX(proc_getpid(handle), proc_stopped_thread(handle));
		REQUIRE_FAILS(proc_bkptdel(handle, addr, 0), -1, ENOENT, "no breakpoint");
	}
	REQUIRE_HEX(W_EXITCODE(5, 0), run_to_end(handle).status);
	proc_free(handle);
}

TEST(thousand_execs_in_a_row)
{
	build(CC_64, "execs");
	follow_execs(1000, "main");
}

TEST_BOTH(exec_from_a_thread_that_is_not_the_leader)
{
	build(cc, "execs");
	follow_execs(50, "thread");
}

TEST(exec_may_change_the_word_size)
{
	build(CC_32, "execs");
	struct proc_handle *handle = create("env ./execs 0 main");
	REQUIRE_HEX(PR_MODEL_LP64, proc_getmodel(handle));
	run_to(handle, PR_SYSEXIT, SYS_execve);
	REQUIRE_HEX(PR_MODEL_ILP32, proc_getmodel(handle));

	struct proc_syscall call;
	REQUIRE_OK(proc_get_syscall(handle, &call));
	ATF_REQUIRE(call.new_image && call.result == 0);
	ATF_REQUIRE_STREQ("execve", proc_syscall_name(handle, call.number));
	run_to_breakpoint(handle, break_at(handle, "a.out", "main"));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(attach_and_detach_race_with_execs_from_threads)
{
	build(CC_64, "execs");
	struct target target = start("./execs 1000000 thread greet");
	for (int round = 0; round < 100; round++) {
		struct proc_handle *handle = attach(target.pid, round % 2 * PATTACH_NOSTOP);
		REQUIRE_OK(proc_detach(handle, 0));
	}
	REQUIRE_HEX(0, waitpid(target.pid, NULL, WNOHANG));
	target_stop(&target);
}
