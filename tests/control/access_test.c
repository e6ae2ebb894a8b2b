/* SPDX-License-Identifier: BSD-2-Clause */
/* Registers, memory, calls and system calls at a stop. */
#include "control/subjects.h"

static struct proc_handle *stop_in_sum(const char *cc, struct target *target)
{
	build(cc, "callee");
	*target = start("./callee");
	struct proc_handle *handle = attach(target->pid, 0);
	uint64_t addr = break_at(handle, "a.out", "sum");
	nudge(target);
	run_to_breakpoint(handle, addr);
	return handle;
}

static void require_answer(struct proc_handle *handle, struct target *target, const char *answer)
{
	REQUIRE_OK(proc_detach(handle, 0));
	const char *line = target_line(target);
	ATF_REQUIRE_STREQ(answer, line);
	target_stop(target);
}

TEST_BOTH(call_is_described_and_its_result_can_be_changed)
{
	struct target target;
	struct proc_handle *handle = stop_in_sum(cc, &target);
	struct proc_call call;
	REQUIRE_OK(proc_get_call(handle, &call));
	for (size_t i = 0; i < PROC_MAX_ARGS; i++)
		REQUIRE_HEX(i + 1, call.args[i]);
	ATF_REQUIRE_STREQ("main", name_at(handle, call.return_addr));

	unsigned long value;
	REQUIRE_OK(proc_bkptset(handle, call.return_addr, &value));
	run_to_breakpoint(handle, call.return_addr);
	REQUIRE_OK(proc_regget(handle, REG_SP, &value));
	REQUIRE_HEX(call.return_sp, value);
	REQUIRE_OK(proc_regget(handle, REG_RVAL1, &value));
	REQUIRE_HEX(21, value);
	REQUIRE_OK(proc_regset(handle, REG_RVAL1, 42));
	REQUIRE_OK(proc_regset(handle, REG_RVAL2, 43));

	/* The ABIs number eax 0, and rdx 1 but edx 2. */
	struct proc_regs regs;
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));
	REQUIRE_HEX(call.return_addr, regs.pc);
	REQUIRE_HEX(42, regs.dwarf[0]);
	REQUIRE_HEX(43, regs.dwarf[proc_getmodel(handle) == PR_MODEL_LP64 ? 1 : 2]);
	require_answer(handle, &target, "42 as built");
}

TEST(argument_can_be_changed_at_a_breakpoint)
{
	enum {
		RDI = 5
	};
	struct target target;
	struct proc_handle *handle = stop_in_sum(CC_64, &target);
	struct proc_regs regs;
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));
	regs.dwarf[RDI] = 101;
	REQUIRE_OK(proc_set_regs(handle, 0, &regs));
	REQUIRE_OK(proc_continue(handle));
	ATF_REQUIRE_STREQ("121 as built", target_line(&target));
	proc_free(handle);
	target_stop(&target);
}

TEST_BOTH(setting_the_pc_sends_the_thread_elsewhere)
{
	struct target target;
	struct proc_handle *handle = stop_in_sum(cc, &target);
	REQUIRE_OK(proc_regset(handle, REG_PC, addr_of(handle, "a.out", "other")));
	REQUIRE_FAILS(proc_bkptexec(handle, 0), -1, EINVAL, "not at a breakpoint");
	require_answer(handle, &target, "-1 as built");
}

TEST(breakpoints_are_hidden_from_reads_and_survive_writes)
{
	struct target target;
	struct proc_handle *handle = stop_in_sum(CC_64, &target);
	struct proc_handle *onlooker = attach(target.pid, PATTACH_RDONLY);
	uint64_t sum = addr_of(handle, "a.out", "sum");
	unsigned char before[8];
	unsigned char after[8];
	unsigned long saved;
	REQUIRE_OK(proc_bkptdel(handle, sum, 0));
	REQUIRE_COUNT(8, proc_read(onlooker, before, 8, sum - 4));
	REQUIRE_OK(proc_bkptset(handle, sum, &saved));
	REQUIRE_HEX(before[4], saved);
	REQUIRE_COUNT(8, proc_read(handle, after, 8, sum - 4));
	ATF_REQUIRE(memcmp(before, after, 8) == 0);

	static const unsigned char return_7[] = { 0xb8, 7, 0, 0, 0, 0xc3 };
	REQUIRE_COUNT(6, proc_write(handle, return_7, 6, sum));
	REQUIRE_COUNT(6, proc_read(handle, after, 6, sum));
	ATF_REQUIRE(memcmp(return_7, after, 6) == 0);
	REQUIRE_COUNT(1, proc_read(onlooker, after, 1, sum));
	REQUIRE_HEX(0xcc, after[0]);

	REQUIRE_COUNT(8, proc_write(handle, "changed", 8, addr_of(handle, "a.out", "note")));
	proc_free(onlooker);
	require_answer(handle, &target, "7 changed");
}

TEST(transfers_may_be_large_and_end_with_the_mapping)
{
	struct target target;
	struct proc_handle *handle = stop_in_sum(CC_64, &target);
	static unsigned char written[200000];
	static unsigned char got[sizeof(written)];
	uint64_t seed = 4;
	for (size_t i = 0; i < sizeof(written); i++)
		written[i] = (unsigned char)next_random(&seed);
	uint64_t spare = addr_of(handle, "a.out", "spare");
	REQUIRE_COUNT(sizeof(written), proc_write(handle, written, sizeof(written), spare));
	REQUIRE_COUNT(sizeof(got), proc_read(handle, got, sizeof(got), spare));
	ATF_REQUIRE(memcmp(written, got, sizeof(got)) == 0);

	uint64_t top = strtoull(
		sh("sed -n 's/.*-\\([0-9a-f]*\\) rw.*stack]/\\1/p' /proc/%d/maps", target.pid),
		NULL, 16);
	REQUIRE_COUNT(8, proc_read(handle, got, 100, top - 8));
	REQUIRE_COUNT(8, proc_write(handle, got, 100, top - 8));
	REQUIRE_FAILS(proc_read(handle, got, 1, 16), -1, EFAULT, "0x10");
	REQUIRE_FAILS(proc_write(handle, got, 1, 16), -1, EFAULT, "0x10");
	require_answer(handle, &target, "21 as built");
}

struct dups {
	unsigned entries;
	unsigned exits;
	unsigned others;
};

static void check_call(struct proc_handle *handle, struct dups *dups)
{
	const lwpstatus_t *status = proc_getlwpstatus(handle);
	struct proc_syscall call;
	REQUIRE_OK(proc_get_syscall(handle, &call));
	REQUIRE_HEX(call.number, status->pr_what);
	const char *name = proc_syscall_name(handle, call.number);
	ATF_REQUIRE(name != NULL);
	if (strcmp(name, "dup3") != 0) {
		dups->others++;
		return;
	}

	unsigned *count = status->pr_why == PR_SYSENTRY ? &dups->entries : &dups->exits;
	const uint64_t args[] = { 1000 + (*count)++, 2000, 0, 4, 5, 6 };
	for (size_t i = 0; i < COUNT(args); i++)
		REQUIRE_HEX(args[i], (uint32_t)call.args[i]);
	if (status->pr_why == PR_SYSEXIT)
		REQUIRE_HEX(-EBADF, call.result);
}

/* The sleeping threads must not be woken, and their calls reported anew, by each stop. */
static struct dups trace_script(unsigned stops)
{
	struct target target = start("./waits script");
	struct proc_handle *handle = attach(target.pid, PATTACH_NOSTOP);
	REQUIRE_OK(proc_set_stops(handle, stops));
	REQUIRE_OK(proc_stop(handle));
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	nudge(&target);

	struct dups dups = { 0 };
	while (proc_continue(handle) == 0 && proc_wstatus(handle) == PS_STOP)
		check_call(handle, &dups);
	REQUIRE_HEX(0, proc_getwstat(handle));
	ATF_REQUIRE_MSG(dups.others < 70, "%u other stops", dups.others);
	proc_free(handle);
	target_stop(&target);
	return dups;
}

TEST_BOTH(system_calls_stop_with_number_arguments_and_result)
{
	build(cc, "waits");
	struct dups dups = trace_script(PROC_STOP_SYSENTRY | PROC_STOP_SYSEXIT);
	ATF_REQUIRE(dups.entries == 50 && dups.exits == 50);
	dups = trace_script(PROC_STOP_SYSENTRY);
	ATF_REQUIRE(dups.entries == 50 && dups.exits == 0);
	dups = trace_script(PROC_STOP_SYSEXIT);
	ATF_REQUIRE(dups.entries == 0 && dups.exits == 50);
}

TEST(exec_is_one_system_call_with_one_exit)
{
	build(CC_64, "execs");
	struct proc_handle *handle = create("./execs 3 thread");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_SYSENTRY | PROC_STOP_SYSEXIT));
	unsigned entries = 0;
	unsigned exits = 0;
	uint64_t path = 0;
	while (proc_continue(handle) == 0 && proc_wstatus(handle) == PS_STOP) {
		struct proc_syscall call;
		if (proc_get_syscall(handle, &call) < 0 ||
		    strcmp(proc_syscall_name(handle, call.number), "execve") != 0)
			continue;
		bool is_exit = proc_getlwpstatus(handle)->pr_why == PR_SYSEXIT;
		ATF_REQUIRE(call.new_image == is_exit && (!is_exit || call.args[0] == path));
		path = call.args[0];
		*(is_exit ? &exits : &entries) += 1;
	}
	ATF_REQUIRE(entries == 3 && exits == 3);
	REQUIRE_HEX(W_EXITCODE(5, 0), proc_getwstat(handle));
	REQUIRE_FAILS(proc_syscall_name(handle, -1), NULL, ENOENT, "no system call");
	REQUIRE_FAILS(proc_syscall_name(handle, PROC_MAX_SYSCALLS), NULL, ENOENT, "no system call");
	proc_free(handle);
}
