/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Code is written whatever the kernel lets /proc/TID/mem do, and a write that fails is noticed.
 * The guests run these on a kernel that really refuses; here a seccomp filter refuses too.
 */
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "control/subjects.h"
#include "support/host.h"

static void detach_from_widow(const char *mode, bool without_memory_file)
{
	struct target target = start(format("./workers 2 1000 %s", mode));
	if (without_memory_file)
		host_refuse_syscall(SYS_pwrite64, EIO);
	struct proc_handle *handle = attach(target.pid, 0);
	break_on_calls(handle);
	nudge(&target);
	struct tally tally = { 0 };
	while (tally.hits < 20 || status_field(target.pid, "State")[0] != 'Z')
		ATF_REQUIRE(run_one(handle, &tally));
	REQUIRE_OK(proc_check_breakpoints(handle));
	REQUIRE_OK(proc_detach(handle, 0));
	ATF_REQUIRE_STREQ("2000", target_line(&target));
	REQUIRE_HEX(W_EXITCODE(7, 0), await_status(&target));
}

TEST(traps_come_out_after_the_main_thread_has_exited)
{
	build(CC_64, "workers");
	detach_from_widow("orphan", false);
	detach_from_widow("widow", false);
	detach_from_widow("orphan", true);
}

TEST(running_target_is_written_without_its_memory_file)
{
	build(CC_64, "callee");
	struct target target = start("./callee");
	host_refuse_syscall(SYS_pwrite64, EIO);
	struct proc_handle *handle = attach(target.pid, PATTACH_NOSTOP);
	REQUIRE_COUNT(9, proc_write(handle, "by ptrace", 9, addr_of(handle, "a.out", "note")));
	uint64_t addr = break_at(handle, "a.out", "sum");
	nudge(&target);
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	REQUIRE_OK(proc_continue(handle));
	ATF_REQUIRE_STREQ("21 by ptrace", target_line(&target));

	REQUIRE_OK(proc_bkptdel(handle, addr, 0));
	ATF_REQUIRE_STREQ("21 by ptrace", target_ask(&target, "go"));
	break_at(handle, "a.out", "sum");
	REQUIRE_OK(proc_detach(handle, 0));
	ATF_REQUIRE_STREQ("21 by ptrace", target_ask(&target, "go"));
	target_stop(&target);
}

TEST(breakpoint_that_cannot_be_written_is_refused)
{
	build(CC_64, "callee");
	struct target target = start("./callee");
	host_refuse_syscall(SYS_pwrite64, EIO);
	host_refuse_syscall_if(SYS_ptrace, 0, PTRACE_POKEDATA, EIO);
	struct proc_handle *handle = attach(target.pid, 0);
	unsigned long saved;
	REQUIRE_FAILS(proc_bkptset(handle, addr_of(handle, "a.out", "sum"), &saved), -1, EFAULT,
		      "cannot set a breakpoint");
	REQUIRE_OK(proc_detach(handle, 0));
	ATF_REQUIRE_STREQ("21 as built", target_ask(&target, "go"));
	target_stop(&target);
}

TEST(trap_that_stays_in_a_child_fails_the_detach)
{
	build(CC_64, "secretive");
	sh("chmod -R a+rX .");
	const char *program = sh("realpath secretive");
	host_become_ordinary();
	struct proc_handle *handle = create(program);
	break_on_calls(handle);
	REQUIRE_HEX(0, run_to_end(handle).status);
	REQUIRE_FAILS(proc_detach(handle, 0), EIO, EIO, "could not be taken out");
}
