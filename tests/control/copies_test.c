/* SPDX-License-Identifier: BSD-2-Clause */
/* A program that copies or remaps its code does not die of our traps, nor escape them unseen. */
#include "control/subjects.h"

struct run {
	struct target target;
	struct proc_handle *handle;
	uint64_t addr;
};

static struct run begin(const char *script)
{
	struct run run = { .target = start(format("./copier %s", script)) };
	run.handle = attach(run.target.pid, 0);
	run.addr =
		break_at(run.handle, "a.out", strstr(script, "tiny") ? "increment" : "polynomial");
	nudge(&run.target);
	return run;
}

/* Every hit must be shown at the breakpoint's own address. Ends at a pause too. */
static unsigned count_hits(const struct run *run)
{
	unsigned hits = 0;
	while (proc_continue(run->handle) == 0 && proc_wstatus(run->handle) == PS_STOP) {
		const lwpstatus_t *status = proc_getlwpstatus(run->handle);
		if (status->pr_why != PR_FAULTED && status->pr_what == SIGURG)
			break;
		if (status->pr_why != PR_FAULTED)
			continue;
		struct proc_regs regs;
		REQUIRE_OK(proc_get_regs(run->handle, 0, &regs));
		REQUIRE_HEX(run->addr, regs.pc);
		if (hits % 2 == 0)
			REQUIRE_OK(proc_set_regs(run->handle, 0, &regs));
		REQUIRE_OK(proc_bkptexec(run->handle, 0));
		hits++;
	}
	return hits;
}

static void finish(struct run *run, const char *script)
{
	REQUIRE_OK(proc_detach(run->handle, 0));
	int status = await_status(&run->target);
	ATF_REQUIRE_MSG(status == 0, "%s: status %#x", script, status);
}

static void require_hits(const char *script, unsigned expected)
{
	struct run run = begin(script);
	unsigned hits = count_hits(&run);
	ATF_REQUIRE_MSG(hits == expected, "%s: %u hits", script, hits);
	ATF_REQUIRE_MSG(proc_check_breakpoints(run.handle) == 0, "%s: %s", script, proc_errmsg());
	finish(&run, script);
}

static void require_loss_is_told(const char *script, const char *words)
{
	struct run run = begin(script);
	count_hits(&run);
	REQUIRE_FAILS(proc_check_breakpoints(run.handle), -1, EIO, words);
	REQUIRE_OK(proc_check_breakpoints(run.handle));
	finish(&run, script);
}

TEST(copy_is_hit_as_its_original_is)
{
	build(CC_64, "copier");
	require_hits("wait call copy call copy call", 30);
	require_hits("tiny wait call copy call", 20);
	require_hits("wait stage unstage call", 10);
	require_hits("wait static call", 10);
	require_hits("wait copy crowd", 40);
	require_hits("wait call move call", 20);
	require_hits("wait busy mremap call", 10);
}

TEST(copied_trap_is_gone_after_the_detach)
{
	build(CC_64, "copier");
	require_hits("wait copy pause call", 0);
	require_hits("wait copy call pause call", 10);
	require_hits("tiny wait copy pause call", 0);
	require_hits("wait stage pause unstage call", 0);
	require_hits("wait dual pause call", 0);
	require_hits("wait static pause call", 0);
	require_hits("wait move pause call", 0);
	require_hits("wait busy mremap pause call", 0);
	require_hits("wait start pause call", 0);
	require_hits("wait copy freeze pause thaw call", 0);
}

/* polynomial() ends with an xor of three bytes, and a ret at offset 15. */
TEST(copied_trap_at_the_end_of_a_function_is_gone_after_the_detach)
{
	build(CC_64, "copier");
	static const char *const copies[] = { "copy", "padded" };
	for (size_t i = 0; i < 2 * COUNT(copies); i++) {
		const char *script = format("wait %s pause call", copies[i / 2]);
		struct run run = { .target = start(format("./copier %s", script)) };
		run.handle = attach(run.target.pid, 0);
		run.addr = addr_of(run.handle, "a.out", "polynomial") + 15;
		unsigned long saved;
		REQUIRE_OK(proc_bkptset(run.handle, run.addr, &saved));
		REQUIRE_HEX(0xc3, saved);
		if (i % 2 != 0)
			REQUIRE_OK(proc_bkptset(run.handle, run.addr - 3, &saved));
		nudge(&run.target);
		REQUIRE_COUNT(0, count_hits(&run));
		finish(&run, script);
	}
}

TEST(code_that_only_looks_like_a_copy_is_left_alone)
{
	build(CC_64, "copier");
	require_hits("wait decoy pause check", 0);
	require_hits("tiny wait decoy pause check", 0);
	require_hits("tiny wait own", 0);
}

TEST(memory_of_one_copy_may_be_used_for_another)
{
	build(CC_64, "copier");
	struct run run = { .target = start("./copier wait copy call pause tiny reuse call") };
	run.handle = attach(run.target.pid, 0);
	run.addr = break_at(run.handle, "a.out", "polynomial");
	uint64_t other = break_at(run.handle, "a.out", "increment");
	nudge(&run.target);
	REQUIRE_COUNT(10, count_hits(&run));
	run.addr = other;
	REQUIRE_COUNT(10, count_hits(&run));
	finish(&run, "reuse");
}

/* The trap is removed for the first thread, while others may have hit it already. */
TEST(threads_may_meet_a_copied_trap_together)
{
	build(CC_64, "copier");
	for (int round = 0; round < 20; round++)
		require_loss_is_told("wait dual crowd", "hits in the copy are missing");
}

TEST(byte_under_a_copied_trap_is_never_guessed)
{
	build(CC_64, "copier");
	struct run run = begin("tiny wait copy pause call");
	break_at(run.handle, "a.out", "twin");
	count_hits(&run);
	REQUIRE_FAILS(proc_detach(run.handle, 0), EIO, EIO, "could not be taken out");
	REQUIRE_HEX(SIGTRAP, WTERMSIG(await_status(&run.target)));
}

TEST(copied_trap_that_cannot_be_written_is_stepped_over_and_told)
{
	build(CC_64, "copier");
	struct run run = begin("wait file call");
	REQUIRE_COUNT(10, count_hits(&run));
	REQUIRE_HEX(0, proc_getwstat(run.handle));
	REQUIRE_FAILS(proc_check_breakpoints(run.handle), -1, EIO, "could not be taken out");
	proc_free(run.handle);
}

TEST(copied_trap_is_gone_from_a_child)
{
	build(CC_64, "copier");
	require_hits("wait copy fork", 0);
	require_hits("wait copy call fork", 10);
	require_hits("wait map fork", 0);
	require_loss_is_told("wait dual fork call", "hits in the copy are missing");
	require_hits("wait sparse", 0);
	require_hits("wait stage split unstage call", 10);
}

TEST(copy_of_a_deleted_breakpoint_is_no_hit)
{
	build(CC_64, "copier");
	struct run run = begin("wait copy pause call");
	REQUIRE_COUNT(0, count_hits(&run));
	REQUIRE_OK(proc_bkptdel(run.handle, run.addr, 0));
	REQUIRE_COUNT(0, count_hits(&run));
	finish(&run, "deleted");
}

static void require_second_mappings_are_hit(const char *cc)
{
	build(cc, "copier");
	require_hits("map wait call", 10);
	require_hits("wait call map call map call", 30);
	require_hits("wait raw call", 10);
	require_hits("wait busy map call pause call", 10);
	require_hits("wait busy protect call", 10);
	require_hits("wait busy shared call pause call", 10);
	require_hits("wait call busy reload call", 20);
}

TEST(second_mapping_is_hit)
{
	require_second_mappings_are_hit(CC_64);
}

TEST(second_mapping_is_hit_static)
{
	require_second_mappings_are_hit(CC_64 " -static");
}

TEST(second_mapping_is_hit_musl)
{
	require_second_mappings_are_hit("musl-gcc");
}

/* The library makes the same check by itself, twice a second. */
TEST(check_during_a_mapping_over_a_breakpoint_finds_no_loss)
{
	build(CC_64, "copier");
	struct run run = begin("wait churn pause call");
	struct proc_event event = { .size = sizeof(event) };
	REQUIRE_OK(proc_continue(run.handle));
	while (proc_wait_event(run.handle, 0, &event) == 0)
		REQUIRE_OK(proc_check_breakpoints(run.handle));
	REQUIRE_HEX(SIGURG, event.signal);
	REQUIRE_COUNT(10, count_hits(&run));
	REQUIRE_OK(proc_check_breakpoints(run.handle));
	finish(&run, "churn");
}

TEST(deleted_breakpoint_leaves_a_second_mapping_too)
{
	build(CC_64, "copier");
	struct run run = begin("wait map call pause call");
	REQUIRE_COUNT(10, count_hits(&run));
	REQUIRE_OK(proc_bkptdel(run.handle, run.addr, 0));
	REQUIRE_COUNT(0, count_hits(&run));
	finish(&run, "deleted");
}

/* There are too few debug registers for these, and each check looks at them again. */
TEST(mapping_without_a_breakpoint_is_told_once)
{
	build(CC_64, "copier");
	require_loss_is_told("wait shared shared shared shared shared call pause",
			     "hits in the copy are missing");
}

TEST(hits_that_escape_are_told)
{
	build(CC_64, "copier");
	require_loss_is_told("wait busy raw call", "noticed late");
	require_loss_is_told("wait dual call", "hits in the copy are missing");
}
