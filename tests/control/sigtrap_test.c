/* SPDX-License-Identifier: BSD-2-Clause */
/* Our traps leave the program's mask and action for SIGTRAP alone, as the target itself checks. */
#include <grp.h>
#include <sys/syscall.h>

#include "control/subjects.h"
#include "support/host.h"

static const char *const setups[] = { "default trap", "default all", "default others",
				      "ignore none",  "ignore all",  "catch none",
				      "catch trap",   "catch all",   "catch others",
				      "once trap" };

static void require_clean_end(struct proc_handle *handle, const char *setup)
{
	struct tally tally = run_to_end(handle);
	ATF_REQUIRE_MSG(tally.status == 0, "%s: status %#x", setup, tally.status);
	bool twice = strstr(setup, "catch") != NULL || strstr(setup, "once") != NULL ||
		     strstr(setup, "pending") != NULL;
	REQUIRE_COUNT(twice ? 4 : 2, tally.hits);
	proc_free(handle);
}

static void run_attached(const char *setup)
{
	struct target target = (strcmp(setup, "sandbox") == 0 ? start_for_any_tracer : start)(
		format("./sigtrap %s", setup));
	struct proc_handle *handle = attach(target.pid, 0);
	break_on_calls(handle);
	nudge(&target);
	require_clean_end(handle, setup);
	target_stop(&target);
}

TEST_BOTH(sigtrap_is_as_it_was_before_the_attach)
{
	build(cc, "sigtrap");
	for (size_t i = 0; i < COUNT(setups); i++)
		run_attached(setups[i]);
}

TEST(handler_is_learnt_when_a_trace_of_system_calls_gets_a_breakpoint)
{
	build(CC_64, "sigtrap");
	struct target target = start("./sigtrap catch none");
	struct proc_handle *handle = attach(target.pid, 0);
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_SYSENTRY));
	nudge(&target);
	ATF_REQUIRE(run_one(handle, &(struct tally){ 0 }));
	break_on_calls(handle);
	require_clean_end(handle, "catch none");
	target_stop(&target);
}

TEST_BOTH(sigtrap_is_as_a_created_program_set_it)
{
	build(cc, "sigtrap");
	ATF_REQUIRE(freopen("/dev/null", "r", stdin) != NULL);
	for (size_t i = 0; i < COUNT(setups); i++) {
		struct proc_handle *handle = create(format("./sigtrap %s", setups[i]));
		break_on_calls(handle);
		require_clean_end(handle, setups[i]);
	}
}

TEST(sigtrap_is_as_a_program_set_it_after_an_exec)
{
	ATF_REQUIRE(freopen("/dev/null", "r", stdin) != NULL);
	const char *const compilers[] = {
		CC_64, "musl-gcc -idirafter /usr/include -idirafter /usr/include/x86_64-linux-gnu"
	};
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build(compilers[i], "sigtrap");
		struct proc_handle *handle = create("env ./sigtrap catch trap");
		run_to(handle, PR_SYSEXIT, SYS_execve);
		break_on_calls(handle);
		require_clean_end(handle, "catch trap");
	}
}

TEST(sigtrap_outlasts_a_full_mask_that_was_set_unwatched)
{
	build(CC_64, "sigtrap");
	run_attached("default all late");
	run_attached("catch all late");
	run_attached("catch others late");
	run_attached("ignore none late");
}

TEST_BOTH(blocked_sigtrap_stays_pending)
{
	build(cc, "sigtrap");
	run_attached("pending trap");
}

TEST(sandboxed_target_is_made_to_make_no_call)
{
	build(CC_64, "sigtrap");
	run_attached("sandbox");
}

/*
 * Host and target each have one seccomp filter, but not the same. Having one also keeps the
 * controller from suspending the target's.
 */
TEST(filter_of_the_host_says_nothing_of_an_attached_target)
{
	build(CC_64, "sigtrap");
	struct target target = start_for_any_tracer("./sigtrap sandbox");
	host_refuse_syscall(SYS_acct, EPERM);
	struct proc_handle *handle = attach(target.pid, 0);
	break_on_calls(handle);
	nudge(&target);
	REQUIRE_HEX(0, run_to_end(handle).status);
	REQUIRE_FAILS(proc_check_breakpoints(handle), -1, EPERM, "action for SIGTRAP");
	proc_free(handle);
	target_stop(&target);
}

TEST(created_program_that_shares_our_filter_keeps_its_handler)
{
	build(CC_64, "sigtrap");
	ATF_REQUIRE(freopen("/dev/null", "r", stdin) != NULL);
	host_refuse_syscall(SYS_acct, EPERM);
	struct proc_handle *handle = create("./sigtrap catch trap");
	break_on_calls(handle);
	require_clean_end(handle, "catch trap");

	handle = create("./sigtrap sandbox");
	break_on_calls(handle);
	require_clean_end(handle, "sandbox");
}

/* /proc/PID/status lists the groups before it says anything of signals or seccomp. */
TEST(target_may_be_in_many_groups)
{
	gid_t groups[1000];
	for (size_t i = 0; i < COUNT(groups); i++)
		groups[i] = 10000 + (gid_t)i;
	if (setgroups(COUNT(groups), groups) != 0)
		atf_tc_skip("needs the right to join groups");

	build(CC_64, "sigtrap");
	run_attached("ignore none");
	run_attached("catch all");
	run_attached("sandbox");
}

TEST(sigtrap_is_mended_by_a_detach_at_a_hit)
{
	build(CC_64, "sigtrap");
	for (size_t i = 0; i < COUNT(setups); i++) {
		struct target target = start(format("./sigtrap %s", setups[i]));
		struct proc_handle *handle = attach(target.pid, 0);
		uint64_t addr = break_at(handle, "a.out", "stepped");
		nudge(&target);
		run_to_breakpoint(handle, addr);

		/* Asking for a register has the step taken at once. */
		unsigned long pc;
		REQUIRE_OK(proc_bkptexec(handle, 0));
		REQUIRE_OK(proc_regget(handle, REG_PC, &pc));
		REQUIRE_OK(proc_detach(handle, 0));

		int status = await_status(&target);
		ATF_REQUIRE_MSG(status == 0, "%s: status %#x", setups[i], status);
	}
}
