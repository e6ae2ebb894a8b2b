/* SPDX-License-Identifier: BSD-2-Clause */
/* What proctool profile counts, as folded stacks and on a terminal. */
#include "profile/busy.h"

TEST(shares_are_those_of_the_processor_time)
{
	busy_build("");
	const char *messages = sh("proctool profile -- ./busy 2>&1 >folded");
	require_share("folded", "^busy;_start;.*;main;outer;heavy[; ]", 55, 90);
	require_share("folded", "^busy;_start;.*;main;light[; ]", 10, 45);
	REQUIRE_CONTAINS(messages,
			 format("proctool: %ld samples in ", samples_matching("folded", "")));
	REQUIRE_PRINTS("", "grep -vE '^[^;]+(;[^;]+)+ [1-9][0-9]*$' folded; "
			   "sed 's/ [0-9]*$//' folded | sort | uniq -d");
}

TEST(frequency_sets_the_number_of_samples)
{
	busy_build("");
	sh("proctool profile -F '100 \r' -o slow -- ./busy && proctool profile -F 2000 -o fast -- "
	   "./busy");
	ATF_REQUIRE(samples_matching("slow", "heavy") > 0);
	ATF_REQUIRE(samples_matching("fast", "heavy") > 4 * samples_matching("slow", "heavy"));
}

TEST(time_of_threads_too_short_for_a_sample_is_told)
{
	busy_build("");
	const char *messages = sh("proctool profile -F 2 -o folded -- ./busy family 2>&1");
	ATF_REQUIRE_MATCH("the samples stand for only 0.00 s of the 0\\.[1-9][0-9] s", messages);
	REQUIRE_CONTAINS(messages, "raise -F");
}

TEST(threads_and_children_are_followed)
{
	busy_build("");
	sh("proctool profile -o folded -- sh -c './busy family; :'");
	static const char *const workers[] = { "^thread;.*;worker;light[; ]",
					       "^child;_start;.*;main;.*light[; ]" };
	for (size_t i = 0; i < COUNT(workers); i++) {
		require_time("folded", workers[i], 50);
		require_share("folded", workers[i], 0, 70);
	}
}

TEST(source_adds_inlined_frames_from_a_debug_folder)
{
	busy_build("");
	const char *id = build_id_of("busy");
	sh("mkdir -p debug/.build-id/%.2s && objcopy --only-keep-debug busy "
	   "debug/.build-id/%.2s/%s.debug && strip busy",
	   id, id, id + 2);
	sh("proctool profile --source --debug-dir debug -o folded -- ./busy");
	require_share("folded", ";main;outer;heavy;spin[; ]", 55, 90);
}

TEST(unnamed_function_is_one_frame_in_all_processes)
{
	busy_build("");
	const char *heavy = format(";busy`0x%" PRIx64 " ", nm_value("busy", "heavy"));
	sh("strip busy && proctool profile -o folded -- sh -c './busy & ./busy; wait'");
	require_share("folded", heavy, 50, 90);
	REQUIRE_PRINTS("1", "grep -c '%s' folded", heavy);
}

TEST(symbol_without_a_size_names_the_function_that_it_starts)
{
	busy_build("");
	sh("objcopy -N heavy --add-symbol sizeless=.text:$((%" PRIu64 " - "
	   "0x$(objdump -h busy | awk '$2 == \".text\" { print $4 }'))),function busy",
	   nm_value("busy", "heavy"));
	sh("proctool profile -o folded -- ./busy");
	require_share("folded", ";outer;sizeless[; ]", 55, 90);
}

TEST(program_that_is_rebuilt_without_a_build_id_keeps_its_own_names)
{
	busy_build("-Wl,--build-id=none");
	sh("objcopy --redefine-sym heavy=renamed busy other");
	sh("proctool profile -o folded -- sh -c './busy; mv other busy; ./busy'");
	require_share("folded", ";outer;heavy[; ]", 20, 55);
	require_share("folded", ";outer;renamed[; ]", 20, 55);
}

TEST(program_that_is_rebuilt_with_the_same_build_id_keeps_its_own_names)
{
	busy_build("-Wl,--build-id");
	sh("objcopy --redefine-sym heavy=renamed busy other");
	ATF_REQUIRE_STREQ(build_id_of("busy"), build_id_of("other"));
	sh("proctool profile -o folded -- sh -c './busy; mv other busy; ./busy'");
	require_share("folded", ";outer;heavy[; ]", 20, 55);
	require_share("folded", ";outer;renamed[; ]", 20, 55);
}

TEST(program_that_is_gone_before_it_can_be_opened_is_told_of)
{
	busy_build("");
	const char *messages =
		sh("proctool profile -F 100 -o folded -- "
		   "sh -c 'kill -STOP $PPID; ./busy; rm busy; kill -CONT $PPID' 2>&1");
	require_share("folded", ";\\[busy\\][; ]", 50, 100);
	ATF_REQUIRE_MATCH("frames in 1 file lack names[^\n]*/busy: No such file", messages);
}

ROOT_TEST(kernel_frames_are_marked_and_follow_their_caller)
{
	sh("proctool profile -o folded -- dd if=/dev/urandom of=/dev/null bs=1M count=30");
	require_share("folded", "^dd;.*read;[^ ]*;vfs_read_\\[k\\](;[^;]*_\\[k\\])* [0-9]+$", 30,
		      100);
}

TEST(stack_that_is_deeper_than_its_copy_is_counted_and_marked)
{
	busy_build("-fomit-frame-pointer");
	const char *messages = sh("proctool profile -o folded -- ./busy deep 2>&1");
	require_share("folded", "^busy;\\[truncated\\];deep[; ]", 50, 100);
	ATF_REQUIRE_MATCH(format(": %ld samples [^\n]* marked .truncated.",
				 samples_matching("folded", "truncated")),
			  messages);
}

TEST(stack_with_a_hole_is_not_blamed_on_the_size_of_its_copy)
{
	busy_build("-fomit-frame-pointer -fno-stack-clash-protection");
	const char *messages =
		sh("proctool profile --stack-size 32 -o folded -- ./busy sparse 2>&1");
	require_time("folded", "^busy;\\[unreadable\\];sparse[; ]", 50);
	REQUIRE_CONTAINS(messages, "marked [unreadable]: a page of the stack was not in memory");
}

TEST(stack_size_sets_how_much_is_copied)
{
	busy_build("-fomit-frame-pointer");
	REQUIRE_CONTAINS(sh("proctool profile --stack-size 4 -o folded -- ./busy deep 2>&1"),
			 "the 4 KiB that are copied; raise --stack-size");
}

TEST(samples_that_are_not_read_in_time_are_counted_and_marked)
{
	busy_build("");
	const char *messages =
		sh("proctool profile -F 4000 -o folded -- sh -c 'kill -STOP $PPID; "
		   "for i in $(seq 12); do ./busy deep; done; kill -CONT $PPID; ./busy' 2>&1");
	long lost = samples_matching("folded", "^\\[lost\\] ");
	ATF_REQUIRE(lost > 0);
	ATF_REQUIRE_MATCH(format(": %ld samples [^\n]* marked .lost.", lost), messages);
}

TEST(terminal_gets_the_hottest_functions)
{
	busy_build("");
	const char *text = sh("script -qec 'proctool profile -- ./busy' /dev/null </dev/null");
	ATF_REQUIRE_MATCH("Self +Total +Samples +Object +Function\r\n"
			  " +[5-9][0-9]\\.[0-9]% +[5-9][0-9]\\.[0-9]% +[0-9]+ +busy +heavy\r\n",
			  text);
	ATF_REQUIRE_MATCH("% +[1-4][0-9]\\.[0-9]% +[0-9]+ +busy +light\r\n", text);
}

TEST(long_name_of_an_object_keeps_to_its_column)
{
	busy_build("");
	const char *text = sh("mv busy busy.cpython-313-x86_64-linux-gnu && "
			      "script -qec 'proctool profile -- ./busy.*' /dev/null </dev/null");
	REQUIRE_CONTAINS(text, "  Object                        Function\r\n");
	REQUIRE_CONTAINS(text, "  busy.cpython-313-x86_64-l...  heavy\r\n");
}

TEST(generated_code_has_its_name_or_a_message_says_how_to_get_it)
{
	busy_build("");
	sh("echo 'function hot() { let n = 0; for (let i = 0; i < 1e6; i++) n ^= i; return n; }"
	   "const start = process.cpuUsage().user;"
	   "while (process.cpuUsage().user < 2 * start + 200000) hot();' >hot.js");
	sh("proctool profile -o folded -- node --perf-prof hot.js");
	require_share("folded", ";(JS|LazyCompile):.?hot ", 20, 100);
	REQUIRE_CONTAINS(sh("proctool profile -o folded -- node hot.js 2>&1"),
			 "perf map or a jitdump");
	require_share("folded", ";\\[unknown\\] [0-9]+$", 20, 100);
}
