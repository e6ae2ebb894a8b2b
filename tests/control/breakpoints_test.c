/* SPDX-License-Identifier: BSD-2-Clause */
/* Breakpoints: every hit is seen once, and the target computes what it would have. */
#include "control/subjects.h"

static void count_workers(const char *command, unsigned calls)
{
	struct target target = start(command);
	struct proc_handle *handle = attach(target.pid, 0);
	break_on_calls(handle);
	nudge(&target);
	struct tally tally = run_to_end(handle);
	REQUIRE_COUNT(calls, tally.hits);
	REQUIRE_HEX(W_EXITCODE(7, 0), tally.status);
	ATF_REQUIRE_STREQ(format("%u", calls), target_line(&target));
	REQUIRE_OK(proc_detach(handle, 0));
	target_stop(&target);
}

TEST_BOTH(eight_threads_give_exactly_16000_hits)
{
	build(cc, "workers");
	count_workers("./workers 8 2000 plain", 16000);
}

TEST(hits_are_exact_while_threads_start_and_exit)
{
	build(CC_64, "workers");
	count_workers("./workers 8 2000 churn", 16000);
}

/* With so many, the controller collects their stops in another way. */
TEST(hits_are_exact_among_hundreds_of_threads)
{
	build(CC_64, "workers");
	count_workers("./workers 3 20 crowd", 60);
}

TEST(leader_may_exit_before_or_after_the_attach)
{
	build(CC_64, "workers");
	count_workers("./workers 3 100 orphan", 300);
	count_workers("./workers 3 100 widow", 300);
}

static int break_on_site(void *arg, const GElf_Sym *sym, const char *name)
{
	unsigned long saved;
	if (strncmp(name, "site_", 5) == 0)
		REQUIRE_OK(proc_bkptset(arg, sym->st_value, &saved));
	return 0;
}

TEST_BOTH(instructions_under_breakpoints_do_as_the_processor_does)
{
	build(cc, "instructions");
	const char *untraced = sh("echo | ./instructions | tail -1");

	struct target target = start("./instructions");
	struct proc_handle *handle = attach(target.pid, 0);
	REQUIRE_OK(proc_iter_symbyaddr(handle, "a.out", PR_SYMTAB, BIND_ANY | TYPE_ANY,
				       break_on_site, handle));
	nudge(&target);
	struct tally tally = run_to_end(handle);
	REQUIRE_HEX(0, tally.status);
	const char *traced = target_line(&target);
	ATF_REQUIRE_STREQ(untraced, traced);
	REQUIRE_COUNT(strtoul(untraced, NULL, 10), tally.hits);
	proc_free(handle);
	target_stop(&target);
}

TEST_BOTH(system_call_under_a_breakpoint_may_sleep)
{
	build(cc, "waits");
	struct target target = start("./waits pingpong");
	struct proc_handle *handle = attach(target.pid, 0);
	break_at(handle, "a.out", "enter_kernel");
	nudge(&target);
	struct tally tally = run_to_end(handle);
	REQUIRE_HEX(0, tally.status);
	REQUIRE_COUNT(400, tally.hits);
	proc_free(handle);
	target_stop(&target);
}

static void go_on_in_some_way(struct proc_handle *handle, unsigned way)
{
	unsigned long addr;
	unsigned long saved = 0;
	REQUIRE_OK(proc_regget(handle, REG_PC, &addr));
	proc_bkptregadj(&addr);
	if (way == 1) {
		REQUIRE_OK(proc_bkptdel(handle, addr, saved));
		REQUIRE_OK(proc_bkptset(handle, addr, &saved));
	} else if (way == 2) {
		REQUIRE_OK(proc_regset(handle, REG_PC, addr));
	} else if (way == 3) {
		REQUIRE_OK(proc_regset(handle, REG_PC, addr + 1));
		return;
	}
	REQUIRE_OK(proc_bkptexec(handle, saved));

	unsigned long pc = addr + 1;
	if (way == 4)
		REQUIRE_OK(proc_regget(handle, REG_PC, &pc));
	ATF_REQUIRE(pc > addr && pc < addr + 8);
}

TEST(every_way_of_going_on_runs_the_instruction_once)
{
	build(CC_64, "workers");
	struct target target = start("./workers 2 100 plain");
	struct proc_handle *handle = attach(target.pid, 0);
	break_on_calls(handle);
	nudge(&target);
	for (unsigned hit = 0; hit < 200; hit++) {
		run_to(handle, PR_FAULTED, FLTBPT);
		go_on_in_some_way(handle, hit % 5);
	}
	REQUIRE_COUNT(0, run_to_end(handle).hits);
	ATF_REQUIRE_STREQ("200", target_line(&target));
	proc_free(handle);
	target_stop(&target);
}

/* A step runs the first instruction of either function, and no other. */
static void require_stepped(struct proc_handle *handle, uint64_t addr, unsigned calls)
{
	struct proc_regs regs;
	unsigned counted;
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));
	ATF_REQUIRE(regs.pc > addr && regs.pc < addr + 9);
	REQUIRE_COUNT(sizeof(counted), proc_read(handle, &counted, sizeof(counted),
						 addr_of(handle, "a.out", "calls")));
	REQUIRE_COUNT(calls, counted);
}

TEST(step_is_taken_whenever_the_breakpoint_is_deleted)
{
	build(CC_64, "workers");
	struct target target = start("./workers 1 8 plain");
	struct proc_handle *handle = attach(target.pid, 0);
	nudge(&target);
	for (unsigned call = 0; call < 4; call++) {
		uint64_t addr = break_at(handle, "a.out", call % 2 == 0 ? "stepped" : "emulated");
		run_to_breakpoint(handle, addr);
		if (call < 2)
			REQUIRE_OK(proc_bkptdel(handle, addr, 0));
		REQUIRE_OK(proc_bkptexec(handle, 0));
		if (call >= 2)
			REQUIRE_OK(proc_bkptdel(handle, addr, 0));
		require_stepped(handle, addr, call + (call % 2 == 0));
	}

	run_to_breakpoint(handle, break_at(handle, "a.out", "stepped"));
	REQUIRE_OK(proc_bkptexec(handle, 0));
	REQUIRE_OK(proc_detach(handle, PRELEASE_HANG));
	handle = attach(target.pid, PATTACH_RDONLY);
	unsigned calls = 0;
	proc_read(handle, &calls, sizeof(calls), addr_of(handle, "a.out", "calls"));
	REQUIRE_COUNT(5, calls);
	proc_free(handle);
	target_stop(&target);
}

TEST(deleted_breakpoint_is_left_with_or_without_setting_the_pc)
{
	build(CC_64, "workers");
	struct target target = start("./workers 1 10 plain");
	struct proc_handle *handle = attach(target.pid, 0);
	uint64_t first = break_at(handle, "a.out", "stepped");
	uint64_t second = break_at(handle, "a.out", "emulated");
	nudge(&target);

	run_to_breakpoint(handle, first);
	REQUIRE_OK(proc_bkptdel(handle, first, 0));
	REQUIRE_OK(proc_regset(handle, REG_PC, first));
	run_to_breakpoint(handle, second);
	REQUIRE_OK(proc_bkptdel(handle, second, 0));
	REQUIRE_COUNT(0, run_to_end(handle).hits);
	ATF_REQUIRE_STREQ("10", target_line(&target));
	proc_free(handle);
	target_stop(&target);
}

TEST(breakpoints_come_and_go_while_the_target_runs)
{
	build(CC_64, "spinner");
	struct target target = start("./spinner 2");
	struct proc_handle *handle = attach(target.pid, PATTACH_NOSTOP);
	uint64_t addr = addr_of(handle, "a.out", "stepped");
	for (int round = 0; round < 200; round++) {
		unsigned long saved;
		REQUIRE_OK(proc_bkptset(handle, addr, &saved));
		REQUIRE_OK(proc_bkptdel(handle, addr, saved));

		/* A hit from before the deletion may still be due, but never a SIGTRAP. */
		REQUIRE_OK(proc_stop(handle));
		REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
		ATF_REQUIRE(proc_getlwpstatus(handle)->pr_why != PR_SIGNALLED);
		REQUIRE_OK(proc_continue(handle));
	}
	ATF_REQUIRE_STREQ("ok", target_ask(&target, "audit"));
	proc_free(handle);
	target_stop(&target);
}

static int break_on_function(void *arg, const GElf_Sym *sym, const char *name)
{
	(void)name;
	unsigned long saved;
	ATF_REQUIRE(proc_bkptset(arg, sym->st_value, &saved) == 0 || errno == EEXIST);
	return 0;
}

TEST(shell_runs_with_a_breakpoint_on_every_function_of_libc)
{
	char *argv[] = { "sh", "-c", "echo $(echo a | tr a b) > out; exit 3", NULL };
	struct proc_handle *handle;
	REQUIRE_OK(proc_create("sh", argv, NULL, NULL, NULL, &handle));
	rd_notify_t entry;
	unsigned long saved;
	REQUIRE_OK(rd_event_addr(proc_rdagent(handle), RD_POSTINIT, &entry));
	REQUIRE_OK(proc_bkptset(handle, entry.u.bptaddr, &saved));
	run_to_breakpoint(handle, entry.u.bptaddr);

	REQUIRE_OK(proc_iter_symbyaddr(handle, "libc", PR_DYNSYM, BIND_ANY | TYPE_FUNC,
				       break_on_function, handle));
	struct tally tally = run_to_end(handle);
	REQUIRE_HEX(W_EXITCODE(3, 0), tally.status);
	ATF_REQUIRE(tally.hits > 50);
	ATF_REQUIRE_STREQ("b", sh("cat out"));
	proc_free(handle);
}

TEST(bad_breakpoints_are_refused_and_change_nothing)
{
	build(CC_64, "callee");
	struct target target = start("./callee");
	struct proc_handle *handle = attach(target.pid, 0);
	uint64_t shared;
	uint64_t data = addr_of(handle, "a.out", "shared_code");
	REQUIRE_COUNT(sizeof(shared), proc_read(handle, &shared, sizeof(shared), data));

	unsigned long saved = 1234;
	REQUIRE_FAILS(proc_bkptset(handle, 0, &saved), -1, EFAULT, "nothing is mapped");
	REQUIRE_FAILS(proc_bkptset(handle, UINTPTR_MAX, &saved), -1, EFAULT, "nothing is mapped");
	REQUIRE_FAILS(proc_bkptset(handle, data, &saved), -1, EFAULT, "not executable");
	REQUIRE_FAILS(proc_bkptset(handle, shared, &saved), -1, EACCES, "shared");
	uint64_t addr = break_at(handle, "a.out", "sum");
	REQUIRE_FAILS(proc_bkptset(handle, addr, &saved), -1, EEXIST, "already");
	REQUIRE_FAILS(proc_bkptdel(handle, addr + 1, saved), -1, ENOENT, "no breakpoint");
	REQUIRE_FAILS(proc_bkptexec(handle, saved), -1, EINVAL, "not at a breakpoint");
	REQUIRE_HEX(1234, saved);

	nudge(&target);
	run_to_breakpoint(handle, addr);
	REQUIRE_OK(proc_bkptdel(handle, addr, saved));
	REQUIRE_OK(proc_continue(handle));
	ATF_REQUIRE_STREQ("21 as built", target_line(&target));
	proc_free(handle);
	target_stop(&target);
}
