/* SPDX-License-Identifier: BSD-2-Clause */
/* System calls that a program makes through another ABI than its own. */
#include "trace/tracing.h"

static void build_abis(const char *flags)
{
	sh("gcc -O2 -D_GNU_SOURCE -fno-pie -no-pie %s -o abis \"$FIXTURES/trace/abis.c\"", flags);
}

TEST(i386_call_of_a_64_bit_program_has_its_name_arguments_and_result)
{
	build_abis("");
	trace(0, "syscall:write syscall:write:return syscall:stat syscall:stat:return -- ./abis");
	REQUIRE_RECORDS("syscall:write(0x1) syscall:write=0x4 "
			"syscall:write(0x63) syscall:write=0xfffffffffffffff7");
	trace(0, "-c syscall:getpid syscall:writev -- ./abis");
	REQUIRE_RECORDS("syscall:getpid*2");
}

TEST(call_that_only_another_abi_has_is_awaited)
{
	build_abis("");
	trace(0, "-c syscall:getuid32 -- ./abis");
	REQUIRE_RECORDS("syscall:getuid32*1");
	REQUIRE_PRINTS("proctool: waiting for 'syscall:getuid32' to be called: so far, "
		       "the program's own ABI has no such call",
		       "cat stderr");
}

TEST(x32_call_has_its_name)
{
	build_abis("");
	trace(0, "syscall:getppid -- ./abis");
	REQUIRE_RECORDS("syscall:getppid(0x7)");
}

TEST(x86_64_call_of_a_32_bit_program_has_its_name)
{
	build_abis("-m32");
	const char *pid = trace(0, "syscall:getpid:return syscall:mkdir:return -- ./abis");
	REQUIRE_RECORDS(format("syscall:getpid=%s", pid));
}

TEST(exec_returns_under_the_name_that_it_was_called_by)
{
	build_abis("");
	trace(0, "'syscall:exec*:return' -- ./abis /bin/true");
	REQUIRE_RECORDS("syscall:execveat=0x0");
}

TEST(clone_flags_are_read_by_the_abi_of_the_call)
{
	build_abis("");
	trace(0, "-c --ptrace marker -- ./abis clone");
	REQUIRE_RECORDS("marker*1");
}

TEST(broken_wait_of_another_abi_is_restarted)
{
	build_abis("");
	trace(0, "marker -- ./abis wait");
}

TEST(action_for_sigtrap_is_learnt_from_another_abi)
{
	build_abis("");
	trace(0, "-c --ptrace marker -- ./abis sigtrap");
	REQUIRE_RECORDS("marker*1");
}

TEST(library_names_the_call_of_the_stop_by_its_abi)
{
	build_abis("");
	char *argv[] = { "./abis", NULL };
	struct proc_handle *handle;
	REQUIRE_OK(proc_create(argv[0], argv, NULL, NULL, NULL, &handle));
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_SYSENTRY));
	ATF_REQUIRE_STREQ("stat", proc_syscall_name(handle, 4));

	struct proc_syscall_id id;
	do {
		REQUIRE_OK(proc_continue(handle));
		ATF_REQUIRE_EQ(PS_STOP, proc_wstatus(handle));
		REQUIRE_OK(proc_get_syscall_id(handle, &id, sizeof(id)));
	} while (id.abi == PROC_ABI_X86_64);
	ATF_REQUIRE(id.abi == PROC_ABI_I386 && id.number == 4);
	ATF_REQUIRE_STREQ("write", id.name);
	ATF_REQUIRE_STREQ("write", proc_syscall_name(handle, 4));
	ATF_REQUIRE_STREQ("stat", proc_abi_syscall_name(PROC_ABI_X86_64, 4));
	ATF_REQUIRE_STREQ("rt_sigaction", proc_abi_syscall_name(PROC_ABI_X32, 512));
	ATF_REQUIRE(proc_abi_syscall_name(PROC_ABI_X32, 13) == NULL && errno == ENOENT);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}
