/* SPDX-License-Identifier: BSD-2-Clause */
/* Every return is reported once, and an abandoned call has none. */
#include "trace/tracing.h"

static void build_escapes(const char *flags)
{
	sh("g++ %s -o escapes \"$FIXTURES/trace/escapes.cc\"", flags);
}

TEST(recursion_and_tail_calls_return_innermost_first)
{
	static const char *const builds[] = { "", "-O0", "-m32" };
	for (size_t i = 0; i < COUNT(builds); i++) {
		build_calls(builds[i]);
		trace(7, "a.out:sum:return -- ./calls plain");
		REQUIRE_RECORDS("sum=0x0 sum=0x1 sum=0x3 sum=0x6");
		trace(7, "a.out:tail:return a.out:twice:return -- ./calls plain");
		REQUIRE_RECORDS("twice=0xa tail=0xa");
	}
}

TEST(function_that_pops_its_argument_returns)
{
	build_calls("-m32");
	trace(7, "-c a.out:make_pair:return -- ./calls plain");
	REQUIRE_RECORDS("make_pair*1");
}

TEST(each_thread_gets_its_own_returns)
{
	build_calls("");
	trace(0, "a.out:twice:return -- ./calls threads");
	REQUIRE_PRINTS("100\n100\n100\n100",
		       "jq -r '\"\\(.tid) \\(.value)\"' records | while read -r tid value; do "
		       "[ $((2 * tid)) = $((value)) ] && echo $tid; done | sort | uniq -c | "
		       "awk '{ print $1 }'");
}

TEST(calls_on_two_stacks_both_return)
{
	build_calls("");
	trace(0, "a.out:yield:return -- ./calls coroutines");
	REQUIRE_RECORDS("yield=0xa yield=0xb yield=0xa");
}

TEST(abandoned_call_never_returns)
{
	static const char *const builds[] = { "-O2", "-O0", "-O2 -D_FORTIFY_SOURCE=2",
					      "-O2 -static" };
	static const char *const ways[][2] = { { "longjmp", "risky=0x3 with_setjmp=0x64" },
					       { "handler", "risky=0x3 with_setjmp=0x64" },
					       { "throw", "risky=0x3 with_catch=0x64" },
					       { "detour", "risky=0x3 with_detour=0x64" } };
	for (size_t i = 0; i < COUNT(builds); i++) {
		build_escapes(builds[i]);
		for (size_t j = 0; j < COUNT(ways); j++) {
			trace(0, format("a.out:risky:return 'a.out:with_*:return' -- ./escapes %s",
					ways[j][0]));
			REQUIRE_RECORDS(ways[j][1]);
		}
	}
}

TEST(jump_to_a_setjmp_from_before_the_attach_abandons_calls)
{
	build_escapes("-O2");
	struct target program = start_server("./escapes old");

	/* The warning comes once the other probes are in place. */
	struct target tracer = target_start(
		"proctool trace --json -o records a.out:risky:return late:f -p %d 2>&1",
		program.pid);
	REQUIRE_CONTAINS(target_line(&tracer), "waiting for 'late:f'");
	fclose(program.input);
	ATF_REQUIRE_EQ(0, await_exit(&program));
	await_exit(&tracer);
	REQUIRE_RECORDS("risky=0x3");
}

TEST(glob_skips_unsafe_returns_and_says_so)
{
	build_calls("");
	ATF_REQUIRE_STREQ("37", trace(7, "-c 'a.out:*:return' -- ./calls plain"));
	REQUIRE_CONTAINS(sh("cat stderr"), "_start: it is not entered by a call");
	REQUIRE_CONTAINS(records(), "sum*4");
}

TEST(go_is_refused_returns_but_not_entries)
{
	sh("cp \"$FIXTURES/probe/hello.go\" . && "
	   "GOCACHE=$PWD/cache go build -o hello hello.go");
	require_failure(1, "Go moves its stacks", "proctool trace main.main:return -- ./hello");
	trace(0, "-c main.main -- ./hello </dev/null");
	REQUIRE_CONTAINS(records(), "main.main*");
}

TEST(function_that_pops_its_arguments_has_its_returns)
{
	sh("gcc -o popper \"$FIXTURES/trace/popper.s\"");
	trace(0, "popper:return -- ./popper");
	REQUIRE_RECORDS("popper=0x2a");
}
