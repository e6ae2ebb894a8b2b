/* SPDX-License-Identifier: BSD-2-Clause */
/* Which events a command gives, and how they are written. */
#include "trace/tracing.h"

TEST(entry_has_thread_name_and_arguments)
{
	build_calls("");
	const char *pid = trace(7, "six -- sh -c 'echo $$; exec ./calls plain >/dev/null'");
	REQUIRE_PRINTS(format("%s calls`six 0x1,0x2,0x3,0x4,0x5,0x6", pid),
		       "jq -r '\"\\(.tid) \\(.probe) \\(.args | join(\",\"))\"' records");
}

TEST(text_goes_to_standard_error)
{
	build_calls("");
	REQUIRE_PRINTS("37",
		       "proctool trace -a 2 six six:return -- ./calls plain 2>log; [ $? = 7 ]");
	REQUIRE_PRINTS("calls`six (0x1, 0x2)\ncalls`six:return = 0x15", "sed 's/^[0-9]* *//' log");
}

TEST(probes_on_one_address_fire_once_for_each_name)
{
	build_calls("");
	trace(7, "twice 'a.out:twi*' doubled -- ./calls plain");
	REQUIRE_RECORDS("twice(0x5) doubled(0x5)");
}

TEST(late_library_is_probed_before_its_constructor_each_time)
{
	build_calls("");
	trace(0, "plugin:plugged -- ./calls plugins");
	REQUIRE_RECORDS("plugged(0x1) plugged(0x2) plugged(0x1) plugged(0x2)");
}

TEST(indirect_function_is_probed_once_it_is_chosen)
{
	build_calls("-Wl,-z,lazy");
	trace(0, "indirect indirect:return -- ./calls plugins");
	REQUIRE_RECORDS("indirect(0x3) indirect=0x5 indirect(0x3) indirect=0x5");
	trace(0, "libc:strstr:return -- ./calls strstr");
	REQUIRE_RECORDS("strstr=0x0 strstr=0x0");
}

TEST(static_program_is_traced_with_its_indirect_functions)
{
	build_calls("-static");
	trace(7, "twice twice:return -- ./calls plain");
	REQUIRE_RECORDS("twice(0x5) twice=0xa");
	trace(0, "strstr:return -- ./calls strstr");
	REQUIRE_RECORDS("strstr=0x0 strstr=0x0");
}

TEST(probes_follow_an_exec_into_another_abi)
{
	build_calls("-m32");
	sh("mv calls calls32");
	build_calls("");
	trace(7, "a.out:twice 'syscall:exit*' -- ./calls exec ./calls32 plain");
	REQUIRE_RECORDS("twice(0x1) twice(0x5) syscall:exit_group(0x7)");
}

TEST(system_calls_have_arguments_and_results)
{
	build_calls("");
	trace(7, "'syscall:wri?e' syscall:write:return -- ./calls plain");
	REQUIRE_RECORDS("syscall:write(0x1) syscall:write=0x3");
	REQUIRE_CONTAINS(sh("! proctool trace syscall:chdir:return -- sh -c 'cd nowhere' 2>&1"),
			 "syscall:chdir:return = -2 (No such file or directory)");
}

TEST(usdt_probe_has_its_arguments)
{
	build_server();
	sh("echo sell >input");
	ATF_REQUIRE_STREQ("ready\n1", trace(40, "usdt:shop:sale -- ./server <input"));
	REQUIRE_PRINTS("server`shop:sale 0x2a 0xffffffffffffffff",
		       "jq -r '[.probe] + .args | join(\" \")' records");
}

TEST(unreadable_usdt_argument_spares_the_others)
{
	sh("gcc -O2 -o variable \"$FIXTURES/trace/variable.c\"");
	trace(0, "usdt:shop:count -- ./variable");
	REQUIRE_PRINTS("[\"0x1\",\"0x7\",\"0x3\"]", "jq -c .args records");

	sh("strip variable");
	trace(0, "usdt:shop:count -- ./variable");
	REQUIRE_PRINTS("[\"0x1\",null,\"0x3\"]", "jq -c .args records");
	REQUIRE_CONTAINS(sh("proctool trace usdt:shop:count -- ./variable 2>&1"), "(0x1, ?, 0x3)");
}

TEST(event_has_its_stack_and_its_data_symbol)
{
	build_calls("");
	trace(0, "-s libc:pthread_mutex_lock -- ./calls locks");
	REQUIRE_PRINTS("pthread_mutex_lock take main",
		       "jq -r 'select(.data == \"calls`quiet_lock\") | "
		       "[.frames[:3][].symbol] | join(\" \")' records");
}

TEST(counts_by_stack_tell_which_lock_is_taken_from_where)
{
	build_calls("");
	trace(0, "-c -s libc:pthread_mutex_lock -- ./calls locks");
	REQUIRE_PRINTS("calls`busy_lock 3\ncalls`quiet_lock 1",
		       "jq -rs 'map(select(.frames[1].symbol == \"take\")) | group_by(.data)[] | "
		       "\"\\(.[0].data) \\(map(.count) | add)\"' records");
	REQUIRE_PRINTS("calls`main;calls`take;libc.so.6`pthread_mutex_lock;calls`busy_lock 3",
		       "proctool trace --folded libc:pthread_mutex_lock -- ./calls locks 2>&1 | "
		       "head -1 | grep -o 'calls`main.*'");
}

TEST(mistake_is_refused_before_the_command_runs)
{
	static const struct {
		int status;
		const char *probe;
		const char *cause;
	} cases[] = {
		{ 1, "libc:malocc", "did you mean malloc" },
		{ 1, "libc:setjmp:return", "returns more than once" },
		{ 1, "no_such_function", "no function matches" },
		{ 1, "syscall:no_such_call", "no system call matches" },
		{ 2, "a:b:c:d", "malformed" },
		{ 2, "syscall:read:twice", "is not syscall:NAME" },
	};
	build_server();
	for (size_t i = 0; i < COUNT(cases); i++) {
		const char *command = format("proctool trace %s -- ./server", cases[i].probe);
		const char *output = require_failure(cases[i].status, cases[i].cause, command);
		ATF_REQUIRE_STREQ("", output);
	}
}

TEST(mistyped_system_call_is_refused_even_if_the_command_can_exec)
{
	const char *output = require_failure(1, "no system call matches",
					     "proctool trace syscall:opn -- sh -c 'echo ran'");
	ATF_REQUIRE_STREQ("", output);
}

TEST(probe_that_might_yet_load_is_warned_of)
{
	build_calls("");
	ATF_REQUIRE_STREQ("37", trace(7, "twise -- ./calls plain"));
	REQUIRE_CONTAINS(sh("head -1 stderr"), "did you mean twice");
	REQUIRE_CONTAINS(sh("tail -1 stderr"), "'twise' never matched");
}

TEST(wrong_usage_is_named)
{
	require_failure(2, "name a probe", "proctool trace -- true");
	require_failure(2, "name one target", "proctool trace malloc");
	require_failure(2, "name one target", "proctool trace malloc -p $$ -- true");
	require_failure(2, "--folded", "proctool trace --folded --json malloc -- true");
	require_failure(1, "cannot run ./nothing", "proctool trace malloc -- ./nothing");
	require_failure(1, "cannot write no/file", "proctool trace -o no/file malloc -- true");
	require_failure(1, "No space", "proctool trace -o /dev/full syscall:exit_group -- true");
}

static void build_chain(const char *compiler, const char *flags)
{
	sh("%s -O0 -fno-asynchronous-unwind-tables %s -o chain \"$FIXTURES/trace/chain.c\"",
	   compiler, flags);
}

TEST(entry_without_unwind_data_keeps_its_caller)
{
	static const char *const compilers[] = { "gcc", "gcc -m32", "musl-gcc -static" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build_chain(compilers[i], "-fno-omit-frame-pointer");
		trace(0, "-s leaf -- ./chain");
		REQUIRE_PRINTS("leaf middle main",
			       "jq -r '[.frames[:3][].symbol] | join(\" \")' records");
	}
}

TEST(stack_that_stops_short_says_why)
{
	build_chain("gcc", "-fasynchronous-unwind-tables");
	trace(0, "-s leaf -- ./chain");
	REQUIRE_PRINTS("true", "jq 'has(\"incomplete\") and .incomplete == null' records");

	build_chain("gcc", "-fomit-frame-pointer");
	sh("objcopy -N middle -N main chain");
	trace(0, "-c -s leaf -- ./chain");
	REQUIRE_CONTAINS(sh("jq -r .incomplete records"), "neither unwind data");
	REQUIRE_CONTAINS(sh("proctool trace -s leaf -- ./chain 2>&1"),
			 "\n  incomplete: neither unwind data");
}

TEST(program_started_through_the_loader_is_waited_for)
{
	build_calls("");
	trace(7, "twice -- /lib64/ld-linux-x86-64.so.2 ./calls plain");
	REQUIRE_RECORDS("twice(0x5)");
}
