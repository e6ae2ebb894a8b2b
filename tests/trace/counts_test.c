/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts are right, and the same by uprobes (which root gets) as by breakpoints. */
#include <signal.h>

#include "trace/tracing.h"

static const char *const ways[] = { "-c", "-c --ptrace" };

static void require_counts(const char *expected, int status, const char *arguments)
{
	for (size_t i = 0; i < COUNT(ways); i++) {
		trace(status, format("%s %s", ways[i], arguments));
		REQUIRE_RECORDS(expected);
	}
}

/* Other tests have uprobes on the system's copy. */
static void use_own_libc(void)
{
	sh("cp \"$(gcc -print-file-name=libc.so.6)\" .");
	REQUIRE_OK(setenv("LD_LIBRARY_PATH", sh("pwd"), 1));
}

TEST(largest_count_comes_first)
{
	build_calls("");
	require_counts("sum*4 twice*1", 7, "a.out:twice a.out:sum a.out:take -- ./calls plain");
	REQUIRE_PRINTS("         4  calls`sum",
		       "! proctool trace -c a.out:sum -- ./calls plain 2>&1 >/dev/null");
}

TEST(threads_are_counted_and_children_are_not)
{
	build_calls("");
	require_counts("twice*400", 0, "a.out:twice -- ./calls threads");
	require_counts("twice*1", 0, "a.out:twice -- ./calls children");
}

TEST(count_stays_exact_when_busy_breakpoints_become_uprobes)
{
	build_calls("-DROUNDS=2000");
	use_own_libc();
	trace(0, "-c 'libc:*' -- ./calls threads");
	REQUIRE_CONTAINS(records(), "gettid*8000 ");
}

TEST(counts_add_up_over_loads_and_execs)
{
	build_calls("");
	require_counts("plugged*4 indirect*2", 0,
		       "plugin:plugged plugin:indirect -- ./calls plugins");
	require_counts("twice*2", 7, "a.out:twice -- ./calls exec ./calls plain");
	require_counts("plugged*4 indirect*2", 0,
		       "'plugin*:plugged' 'plugin*:indirect' -- ./calls namespaces");
	require_counts("plugged*2", 0, "plugin:plugged -- ./calls namespaces");
}

TEST(attach_counts_old_and_new_threads)
{
	build_server();
	for (size_t i = 0; i < COUNT(ways); i++) {
		struct target server = start_server("./server");
		struct target tracer =
			target_start("proctool trace --json -o records %s a.out:work -p %d",
				     ways[i], server.pid);
		await_answer(&server, "probed", "1");
		REQUIRE_ANSWER("0", &server, "threads");
		kill(tracer.pid, SIGINT);
		ATF_REQUIRE_EQ(0, await_exit(&tracer));
		REQUIRE_RECORDS("work*2000");
		REQUIRE_ANSWER("0", &server, "probed");
		target_stop(&server);
	}
}

TEST(usdt_probe_behind_a_semaphore_is_counted)
{
	build_server();
	sh("printf 'sell\\nsell\\n' >input");
	require_counts("shop:sale*2", 40, "usdt:shop:sale -- ./server <input");
}

ROOT_TEST(uprobes_do_not_stop_the_target_even_beside_refused_instructions)
{
	build_server();
	sh("echo stops >input");
	for (size_t i = 0; i < COUNT(ways); i++) {
		const char *output = trace(
			40, format("%s a.out:work refused doubtful -- ./server <input", ways[i]));
		REQUIRE_RECORDS("work*1000 doubtful*1 refused*1");
		long stops = strtol(output + strlen("ready\n"), NULL, 10);
		ATF_REQUIRE_MSG(stops >= 0 && (stops < 500) == (i == 0), "%s: %s", ways[i], output);
	}
}

TEST(all_of_libc_counts_alike_and_leaves_ls_unchanged)
{
	const char *expected = sh("ls -l \"$FIXTURES/trace\" nothing 2>/dev/null; [ $? = 2 ]");
	const char *counts[COUNT(ways)];

	use_own_libc();
	for (size_t i = 0; i < COUNT(ways); i++) {
		const char *output = trace(
			2, format("%s 'libc:*' -- ls -l \"$FIXTURES/trace\" nothing", ways[i]));
		ATF_REQUIRE_STREQ(expected, output);
		counts[i] = records();
	}
	REQUIRE_CONTAINS(counts[0], " opendir*1 ");
	ATF_REQUIRE_STREQ(counts[0], counts[1]);
}

TEST(threaded_server_runs_as_it_does_untraced)
{
	const char *expected = sh("python3 \"$FIXTURES/trace/web.py\"; [ $? = 3 ]");
	const char *output = trace(3, "-c libc:accept4 libc:accept4:return syscall:accept4 -- "
				      "python3 -S \"$FIXTURES/trace/web.py\"");
	ATF_REQUIRE_STREQ(expected, output);
	REQUIRE_RECORDS("accept4*5 accept4*5 syscall:accept4*5");
}
