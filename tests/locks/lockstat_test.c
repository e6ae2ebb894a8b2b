/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool lockstat. */
#include "locks/programs.h"

/* The first is the kernel's for those who may use it. */
static const char *const engines[] = { "", "--ptrace" };

static char *rows(const char *arguments, const char *filter)
{
	return sh("proctool lockstat --json -o rows %s >expected 2>messages && jq -rs '%s' rows",
		  arguments, filter);
}

/* Requires one row for each line of the fixture, with a time within its bounds. */
static void require_expected(const char *arguments)
{
	for (size_t i = 0; i < COUNT(engines); i++) {
		const char *in_order = rows(format("%s %s", engines[i], arguments),
					    "map(.elapsed) | . == (sort | reverse)");
		ATF_REQUIRE_STREQ("true", in_order);
		REQUIRE_PRINTS("9", "wc -l <expected");
		REQUIRE_PRINTS(
			"", "jq -c --slurpfile rows rows '. as $want | ($rows | map(select(.lock "
			    "== $want.lock))) as $got | select($got | length != 1 or (.[0] | .kind "
			    "!= $want.kind or .count != $want.count or .unfinished != 0 or "
			    ".frames[0].symbol != $want.caller or .elapsed < $want.least or "
			    ".elapsed > $want.most)) | [$want, $got]' expected");
	}
}

static void require_blocks_and_holds(const char *compiler)
{
	build_program(compiler, "contend");
	require_expected("-- ./contend blocks");
	require_expected("-H -- ./contend holds");

	/* The wait for a condition splits a hold, and the last is never released. */
	REQUIRE_PRINTS("conditional:1:0 conditional:1:0 kept:1:1",
		       "jq -r 'select(.lock == \"conditional\" or .lock == \"kept\") | "
		       "\"\\(.lock):\\(.count):\\(.unfinished)\"' rows | sort | xargs");
}

TEST(times_lie_within_the_fixture_s_own_on_stripped_glibc)
{
	require_blocks_and_holds(gcc_with_stripped_glibc());
}

TEST(times_lie_within_the_fixture_s_own_on_static_glibc)
{
	require_blocks_and_holds("gcc -static");
}

TEST(times_lie_within_the_fixture_s_own_on_musl)
{
	require_blocks_and_holds("musl-gcc");
}

TEST(times_lie_within_the_fixture_s_own_on_static_musl)
{
	require_blocks_and_holds("musl-gcc -static -Wl,--strip-debug");
}

TEST(times_lie_within_the_fixture_s_own_32)
{
	require_blocks_and_holds("gcc -m32");
}

TEST(conditions_barriers_and_joins_are_no_contention)
{
	const char *const compilers[] = { gcc_with_stripped_glibc(), "musl-gcc" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build_program(compilers[i], "contend");
		const char *text = sh("proctool lockstat -- ./contend events 2>&1");
		REQUIRE_CONTAINS(text, "proctool: no thread was seen to wait for a pthread lock\n");
		REQUIRE_CONTAINS(text, "1 futex wait was by no known function");
		REQUIRE_CONTAINS(text, "contend`");
	}
}

TEST(caller_of_a_standard_wrapper_is_the_program_s_function)
{
	sh("%s -std=c++17 -O0 -pthread -o wrappers \"$FIXTURES/locks/wrappers.cc\" -lstdc++",
	   gcc_with_stripped_glibc());
	const char *found = rows("-A -- ./wrappers",
				 "map(select(.frames[0].symbol // \"\" | startswith(\"shop::\")) | "
				 "\"\\(.kind) \\(.lock) \\(.frames[0].symbol)\") | sort[]");
	ATF_REQUIRE_STREQ("mutex-block shop::ledger shop::book()\n"
			  "mutex-block shop::till shop::pay()\n"
			  "mutex-hold shop::ledger shop::book()\n"
			  "mutex-hold shop::till shop::pay()\n"
			  "read-block shop::stock shop::browse()\n"
			  "read-hold shop::stock shop::browse()\n"
			  "write-block shop::stock shop::restock()\n"
			  "write-hold shop::stock shop::restock()",
			  found);
}

TEST(waits_of_a_hung_process_are_shown_as_unfinished)
{
	build_program("gcc", "stuck");
	struct target target = start_stuck("./stuck");
	for (size_t i = 0; i < COUNT(engines); i++) {
		const char *found = rows(
			format("%s -e 1 -p $PID", engines[i]),
			"map(select(.count == .unfinished and .elapsed > 0) | "
			"(.frames[0].symbol | sub(\"^(in_|_IO_)\"; \"\")) + (.count | tostring)) | "
			"map(select(test(\"^(plain|timed|heap|reader|writer|condition|join)\"))) | "
			"sort | join(\" \")");
		ATF_REQUIRE_STREQ("heap1 plain3 reader1 timed1 writer1", found);
		REQUIRE_PRINTS("null", "jq 'select(.address == env.HEAP) | .lock' rows");
	}
	target_stop(&target);
}

TEST(text_has_the_tables_of_plockstat)
{
	build_program(gcc_with_stripped_glibc(), "contend");
	const char *text =
		sh("proctool lockstat -A -n 1 -- ./contend blocks 2>&1 >/dev/null | tee text");
	ATF_REQUIRE_MATCH("\nR/W reader block\n\nCount +nsec Lock +Caller\n-+\n"
			  " +2 +[0-9]+ contend`for_reading +contend`wait_for_reading\\+0x",
			  text);
	REQUIRE_PRINTS("6", "grep -c '^ *[0-9]' text");

	text = sh("proctool lockstat -s 2 -- ./contend blocks 2>&1 >/dev/null");
	ATF_REQUIRE_MATCH("Time Distribution -+ +count Stack\n +[0-9]+ \\|@+ *\\| +[12] "
			  "contend`wait_for_reading\\+0x[0-9a-f]+\n[ 0-9@|]+ libc.so.6`",
			  text);
}

TEST(children_have_rows_of_their_own)
{
	build_program("gcc", "contend");
	const char *counts = rows("-f -- sh -c './contend many 3; ./contend many 5'",
				  "group_by(.pid) | map(length) | sort | join(\" \")");
	ATF_REQUIRE_STREQ("3 5", counts);
}

TEST(locks_beyond_the_table_s_size_are_still_counted)
{
	build_program("gcc", "contend");
	const char *summary = rows("-- ./contend many 25000",
				   "[(map(.count) | add), length < 25000, any(.address == null)] | "
				   "map(tostring) | join(\" \")");
	ATF_REQUIRE_STREQ("25000 true true", summary);
	REQUIRE_CONTAINS(sh("cat messages"), "too many locks");
}

TEST(program_without_names_for_its_locks_is_explained)
{
	build_program("gcc -static -s", "contend");
	const char *text = sh("proctool lockstat -A -- ./contend many 4 2>&1");
	REQUIRE_CONTAINS(text, "a stripped static program");
	REQUIRE_CONTAINS(text, "4 futex waits were by no known function");
}

TEST(wrong_usage_is_named)
{
	require_failure(2, "name one target", "proctool lockstat");
	require_failure(2, "put -- before the command", "proctool lockstat true");
	require_failure(2, "put -p before the process id 12", "proctool lockstat 12");
	require_failure(2, "a number of frames", "proctool lockstat -s 101 -- true");
	require_failure(2, "a number of rows", "proctool lockstat -n 0 -- true");
	require_failure(2, "seconds", "proctool lockstat -e 1s -- true");
}
