/* SPDX-License-Identifier: BSD-2-Clause */
/* What the library tells a tracer about a target's instructions and returns. */
#include "support/support.h"

/* Starts fixtures/arch/instructions.S, stopped before its first instruction. */
static struct proc_handle *start(const char *flags)
{
	sh("gcc %s -nostdlib -static -o program \"$FIXTURES/arch/instructions.S\"", flags);
	char *argv[] = { "./program", NULL };
	struct proc_handle *handle;
	REQUIRE_OK(proc_create(argv[0], argv, NULL, NULL, NULL, &handle));
	return handle;
}

static int classify(struct proc_handle *handle, const char *label)
{
	return proc_classify_uprobe_site(handle, addr_of(handle, "a.out", label));
}

TEST(instructions_are_classified_for_uprobes)
{
	struct proc_handle *handle = start("");
	ATF_REQUIRE_EQ(PROC_UPROBE_SAFE, classify(handle, "plain"));
	ATF_REQUIRE_EQ(PROC_UPROBE_TRAPPED, classify(handle, "trap"));
	const char *const unsafe[] = { "vector", "locked", "flags", "system_call", "long_nop" };
	for (size_t i = 0; i < COUNT(unsafe); i++)
		ATF_CHECK_EQ_MSG(PROC_UPROBE_UNSAFE, classify(handle, unsafe[i]), "%s", unsafe[i]);

	unsigned long saved;
	REQUIRE_OK(proc_bkptset(handle, addr_of(handle, "a.out", "plain"), &saved));
	ATF_REQUIRE_EQ(PROC_UPROBE_SAFE, classify(handle, "plain"));
	ATF_REQUIRE_EQ(-1, proc_classify_uprobe_site(handle, 0));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(no_instruction_of_a_32_bit_process_is_safe_for_a_uprobe)
{
	struct proc_handle *handle = start("-m32");
	ATF_REQUIRE_EQ(PROC_UPROBE_UNSAFE, classify(handle, "plain"));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

static int run_and_ask(struct proc_handle *handle, const char *label)
{
	unsigned long saved;
	struct proc_regs regs;
	uint64_t addr = addr_of(handle, "a.out", label);
	REQUIRE_OK(proc_bkptset(handle, addr, &saved));
	REQUIRE_OK(proc_continue(handle));
	ATF_REQUIRE_EQ(PS_STOP, proc_wstatus(handle));
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));
	REQUIRE_HEX(addr, regs.pc);
	return proc_may_have_returned(handle, regs.pc, regs.sp);
}

TEST(return_is_told_from_a_jump)
{
	struct proc_handle *handle = start("");
	ATF_REQUIRE_EQ(1, run_and_ask(handle, "returned_to"));
	ATF_REQUIRE_EQ(0, run_and_ask(handle, "jumped_to"));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(any_arrival_may_be_a_return_without_a_red_zone)
{
	struct proc_handle *handle = start("-m32");
	ATF_REQUIRE_EQ(1, run_and_ask(handle, "returned_to"));
	ATF_REQUIRE_EQ(1, run_and_ask(handle, "jumped_to"));
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(file_has_no_instructions_or_stack_to_ask_about)
{
	struct proc_handle *handle = proc_open_file("/usr/bin/env", NULL);
	ATF_REQUIRE(handle != NULL);
	ATF_REQUIRE_EQ(-1, proc_classify_uprobe_site(handle, 0));
	ATF_REQUIRE_EQ(-1, proc_may_have_returned(handle, 0, 0));
	ATF_REQUIRE(proc_classify_uprobe_site(NULL, 0) == -1 && errno == EINVAL);
	ATF_REQUIRE(proc_may_have_returned(NULL, 0, 0) == -1 && errno == EINVAL);
	proc_free(handle);
}
