/* SPDX-License-Identifier: BSD-2-Clause */
/* Typed arguments, times, latencies and crashes, by each engine. */
#include <signal.h>

#include "trace/tracing.h"

static void build_typed(const char *flags)
{
	sh("gcc -O2 -g -D_GNU_SOURCE %s -o typed \"$FIXTURES/trace/typed.c\"", flags);
}

/* The text of a trace, without the column of thread ids. */
static char *text_of(const char *engine, const char *arguments)
{
	return sh("proctool trace %s -o log %s >stdout && sed 's/^[0-9]* *//' log", engine,
		  arguments);
}

static void require_text(const char *expected, const char *arguments)
{
	for (size_t i = 0; i < COUNT(engines); i++) {
		const char *text = text_of(engines[i], arguments);
		ATF_REQUIRE_STREQ(expected, text);
	}
}

static void require_json(const char *expected, const char *filter, const char *arguments)
{
	for (size_t i = 0; i < COUNT(engines); i++) {
		trace(0, format("%s %s", engines[i], arguments));
		REQUIRE_PRINTS(expected, "jq -cs --slurpfile own stdout '%s' records", filter);
	}
}

TEST(arguments_are_shown_by_their_types)
{
	build_typed("");
	require_text("typed`mixed (\"first\", -7, 0.1, 18446744073709551615, typed`totals+0x4)",
		     "-a s,d,f,u,p mixed -- ./typed numbers");
	require_json("[\"first\",-7,0.1,\"0xffffffffffffffff\",\"typed`totals+0x4\"]", ".[].values",
		     "-a s,d,f,x,p mixed -- ./typed numbers");
	require_json("[1e+100,\"-inf\",\"nan\"]", "map(.values[])",
		     "-a f a.out:real -- ./typed numbers");
}

TEST(negative_int_needs_no_debug_data)
{
	build_typed("-g0");
	require_json("-7", ".[].values[1]", "-a 'x, d' mixed -- ./typed numbers");
}

TEST(auto_takes_names_and_types_from_the_debug_data)
{
	build_typed("");
	require_text("typed`mixed (name=\"first\", delta=-7, ratio=0.1, size=18446744073709551615, "
		     "total=typed`totals+0x4)",
		     "-a auto mixed -- ./typed numbers");
	require_json("[[\"name\",\"delta\"],[\"first\",-7]]", ".[] | [.names[:2], .values[:2]]",
		     "-a auto mixed -- ./typed numbers");
}

TEST(auto_gives_a_result_its_type)
{
	const char *arguments = "-a auto a.out:mixed:return a.out:half:return a.out:negate:return "
				"a.out:total_at:return -- ./typed numbers";
	static const char *const builds[] = { "", "-m32 -idirafter /usr/include/x86_64-linux-gnu",
					      "-g0 -gctf -rdynamic" };
	for (size_t i = 0; i < COUNT(builds); i++) {
		build_typed(builds[i]);
		require_text("typed`mixed:return = void\ntyped`half:return = ?\n"
			     "typed`negate:return = -5\ntyped`total_at:return = typed`totals+0x8",
			     arguments);
	}
	require_json("[[null,null],[null,[null]],[-5]]",
		     "(.[:2] | map([.value, .values])) + [.[2].values]", arguments);
}

TEST(usdt_probes_and_system_calls_take_types_too)
{
	build_typed("");
	require_text("typed`shop:query (\"select 1\", -3)",
		     "-a s,d usdt:shop:query -- ./typed numbers");
	require_json("[-100,\"no such file\",\"0x0\"]", "last.values",
		     "-a d,s,x syscall:openat -- ./typed numbers");
}

TEST(odd_strings_are_shown_as_such_and_never_raw)
{
	build_typed("");
	require_text(format("typed`text (\"\\x1b[2J\\t\\\"a\\\\b\\\"\\n\xc3\xa9\\xff\\xc2\\x9b\")\n"
			    "typed`text (\"\")\n"
			    "typed`text (NULL)\n"
			    "typed`text (0x10<unreadable>)\n"
			    "typed`text (\"zzz\"<unreadable>)\n"
			    "typed`text (\"%s\"...)",
			    sh("head -c 1024 /dev/zero | tr '\\0' y")),
		     "-a s a.out:text -- ./typed strings");
	require_json("[\"\",null,\"0x10<unreadable>\",\"zzz<unreadable>\",\"y...\"]",
		     "map(.values[0]) | .[1:5] + [.[5][1023:]]",
		     "-a s a.out:text -- ./typed strings");
	REQUIRE_CONTAINS(sh("head -1 records"),
			 "\"\\u001b[2J\\u0009\\\"a\\\\b\\\"\\u000a\xc3\xa9\\ufffd\\u009b\"");
}

TEST(counts_go_by_typed_arguments)
{
	build_typed("");
	require_json("[[[40],1],[[70],1]]", "map([.values, .count])",
		     "-c -a d a.out:nap -- ./typed time");
}

TEST(times_lie_between_those_that_the_target_took)
{
	build_typed("");
	require_json("true",
		     "[$own[0].start, .[0].time, .[1].time - .[1].elapsed, .[1].time, "
		     ".[2].time, .[3].time - .[3].elapsed, .[3].time, $own[0].end] | . == sort",
		     "a.out:nap a.out:nap:return -- ./typed time");
	require_json("[true,true,true]",
		     "[.[0].elapsed >= 40e6, .[1].elapsed >= 70e6, .[0].pid == .[0].tid]",
		     "syscall:clock_nanosleep:return -- ./typed time");
	ATF_REQUIRE_MATCH("^[0-9]+\\.[0-9]{6} typed`nap:return = 0x1 <[0-9.]{3,4}m?s>\n",
			  text_of("", "-d a.out:nap:return -- ./typed time"));
}

TEST(latency_puts_the_slowest_function_first)
{
	build_typed("");
	require_json("[true,[\"typed`nap\",2,2],[\"typed`quick\",5,5]]",
		     "[.[0].elapsed >= .[1].elapsed] + "
		     "(map([.probe, .count, ([.histogram[].count] | add)]) | sort)",
		     "--latency a.out:quick:entry a.out:nap -- ./typed time");
	require_json(
		"[\"syscall:clock_nanosleep\",true,true,true]",
		".[] | [.probe, 110e6 <= .elapsed and .elapsed <= $own[0].end - $own[0].start, "
		".histogram[0].from >= 33554432, "
		"(.longest / .histogram[-1].from | floor) == 1]",
		"--latency syscall:clock_nanosleep -- ./typed time");
	ATF_REQUIRE_MATCH("^typed`nap\n2 calls, [0-9.]+m?s in all, .* at most\n"
			  "nsec -+ Time Distribution -+ +count\n[0-9]{8,} \\|@+ *\\| +[12]",
			  text_of("", "--latency a.out:nap -- ./typed time"));
}

TEST(crash_has_its_signal_and_its_stack)
{
	build_typed("");
	for (size_t i = 0; i < COUNT(engines); i++) {
		trace(128 + SIGSEGV, format("%s a.out:quick -- ./typed crash", engines[i]));
		REQUIRE_PRINTS("[\"SIGSEGV\",\"0x10\",\"store\",\"main\"]",
			       "jq -cs 'last | [.signal, .address, .frames[:2][].symbol]' records");

		trace(128 + SIGSEGV, format("%s -c syscall:brk -- ./typed crash", engines[i]));
		REQUIRE_PRINTS("syscall:brk", "jq -r .probe records");
		ATF_REQUIRE_MATCH("killed by SIGSEGV \\(Segmentation fault\\) at address 0x10\n"
				  " +0x[0-9a-f]+ +typed`store\n.*typed`main",
				  sh("cat stderr"));
	}
}

TEST(crash_shows_a_recursion_once)
{
	static const char *const tracers[] = { "trace a.out:nap", "truss -t chdir" };
	build_typed("");
	for (size_t i = 0; i < COUNT(tracers); i++)
		REQUIRE_PRINTS(
			"store\npong\nping\npong\n... those 2 frames 48 more times\nping\nmain",
			"proctool %s -o log -- ./typed recurse; "
			"sed -n 's/.*typed`//; s/+.*//; s/^ *//; /^store/,/^main/p' log",
			tracers[i]);
	trace(128 + SIGSEGV, "a.out:nap -- ./typed recurse");
	REQUIRE_PRINTS("50", "jq '[.frames[] | select(.symbol == \"ping\")] | length' records");
}

TEST(equal_stacks_of_different_runs_are_one_row)
{
	const char *runs = "a.out:quick -- sh -c './typed time; ./typed time; ./typed time'";
	build_typed("");
	require_json("[15]", "map(.count)", format("-f -c -s %s", runs));
	require_json("[15]", "map(.count)", format("-f --latency -s %s", runs));

	uint64_t main_vaddr = nm_value("typed", "main");
	sh("strip -N main typed");
	ATF_REQUIRE_MATCH(format("^[^\n]*;typed`%#lx;typed`quick 15$", (unsigned long)main_vaddr),
			  text_of("", format("-f --folded %s", runs)));
}

TEST(full_summary_counts_the_rest_together)
{
	build_typed("");
	REQUIRE_PRINTS(
		"5000 1",
		"proctool trace -c --json -o /dev/stderr -a s,s,s,s,s,s,s,s,s,s,s,s "
		"a.out:twelve -- ./typed many 2>&1 | grep -Eo '\"(count|others)\":\\w+' | "
		"awk -F: '/count/ { all += $2 } /others/ { rest++ } END { print all, rest }'");
}

TEST(trace_without_events_says_so)
{
	build_typed("");
	trace(0, "-c a.out:nap -- ./typed");
	REQUIRE_PRINTS("proctool: no probe was hit", "cat records stderr");
	trace(0, "--latency syscall:exit_group -- ./typed");
	REQUIRE_PRINTS("proctool: no call was seen to return", "cat records stderr");
}

TEST(handled_signal_is_no_crash)
{
	trace(0, "syscall:kill -- sh -c 'trap : SEGV; kill -SEGV $$'");
	REQUIRE_PRINTS("syscall:kill", "jq -r .probe records; cat stderr");
	trace(128 + SIGKILL, "syscall:chdir -- sh -c 'kill -KILL $$'");
	REQUIRE_CONTAINS(sh("cat stderr"), "was killed by SIGKILL");
}

TEST(wrong_options_are_named)
{
	static const char *const cases[][2] = {
		{ "-a s,y malloc", "a list of the types" },
		{ "-a sx malloc", "a list of the types" },
		{ "-a s, malloc", "a list of the types" },
		{ "-a '' malloc", "a list of the types" },
		{ "-a 7 malloc", "a count from 1 to 6" },
		{ "-a x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x,x malloc", "at most 16 types" },
		{ "-a f syscall:read", "no argument of type f" },
		{ "--latency usdt:shop:sale", "is neither" },
		{ "--latency main.c:12", "is neither" },
		{ "--latency malloc+0x4", "is neither" },
		{ "--latency --folded malloc", "--latency goes with neither" },
	};
	for (size_t i = 0; i < COUNT(cases); i++)
		require_failure(2, cases[i][1], format("proctool trace %s -- true", cases[i][0]));
}
