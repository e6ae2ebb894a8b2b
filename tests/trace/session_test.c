/* SPDX-License-Identifier: BSD-2-Clause */
/* What trace, truss and lockstat share: trees of processes, their endings, and the output. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "trace/tracing.h"

static void build_lineage(void)
{
	sh("gcc -O2 -o lineage \"$FIXTURES/trace/lineage.c\"");
}

static void quit(struct target *target)
{
	fputs("quit\n", target->input);
	fflush(target->input);
	ATF_REQUIRE_EQ(0, await_exit(target));
}

static void interrupt(struct target *tracer)
{
	kill(tracer->pid, SIGINT);
	ATF_REQUIRE_EQ(0, await_exit(tracer));
}

/* How many records there are, and of how many processes. */
#define REQUIRE_TALLY(expected)                                                                    \
	REQUIRE_PRINTS(expected,                                                                   \
		       "jq -rs '\"\\(length) of \\(map(.pid) | unique | length)\"' records")

TEST(children_are_followed_or_else_counted)
{
	build_lineage();
	sh("printf 'work\\nfork\\n' >input");
	for (size_t i = 0; i < COUNT(engines); i++) {
		trace(0, format("%s -f a.out:work -- sh -c './lineage 3 <input; :'", engines[i]));
		REQUIRE_TALLY("6 of 6");
		REQUIRE_PRINTS("", "sed '/waiting for/d' stderr");

		trace(0, format("%s a.out:work -- ./lineage 3 <input", engines[i]));
		REQUIRE_TALLY("1 of 1");
		REQUIRE_PRINTS("proctool: 2 children were not followed; -f follows children",
			       "cat stderr");
	}
	ATF_REQUIRE_MATCH(
		"^[0-9]+ +[0-9]+ +lineage`work \\(\"in a child\"\\)$",
		sh("proctool trace -f -a s work -- ./lineage <input 2>&1 >stdout | tail -1"));
}

TEST(json_on_standard_error_has_no_hints_in_it)
{
	build_lineage();
	REQUIRE_PRINTS("lineage`work",
		       "echo work | proctool trace --json a.out:work -- ./lineage 2 "
		       "2>&1 >stdout | jq -r .probe");
}

TEST(attach_tells_of_the_children_that_it_leaves_out)
{
	build_lineage();
	struct target tree = start_server("./lineage 2");
	REQUIRE_ANSWER("2", &tree, "work");
	struct target tracer =
		target_start("proctool trace -o records a.out:work -p %d 2>&1", tree.pid);
	REQUIRE_CONTAINS(target_line(&tracer), "is not traced; -f would take it too");
	await_answer(&tree, "probed", "1");
	interrupt(&tracer);
	quit(&tree);
}

TEST(attach_takes_each_process_of_a_growing_tree_once)
{
	build_lineage();
	for (size_t i = 0; i < COUNT(engines); i++) {
		struct target tree = start_server("./lineage 16");
		struct target tracer =
			target_start("proctool trace %s -f --json -o records a.out:work -p %d",
				     engines[i], tree.pid);
		await_answer(&tree, "probed", "16");
		REQUIRE_ANSWER("16", &tree, "work");
		interrupt(&tracer);
		REQUIRE_TALLY("16 of 16");
		REQUIRE_ANSWER("0", &tree, "probed");
		quit(&tree);
	}
}

TEST(reader_of_the_output_is_not_taken_with_its_parent)
{
	build_lineage();
	sh("mkfifo pipe");
	struct target tree = target_start("sh -c 'cat <>pipe >log & echo $!; exec ./lineage'");
	const char *reader = target_line(&tree);
	REQUIRE_CONTAINS(target_line(&tree), "ready");
	sh("until [ -p /proc/%s/fd/0 ]; do :; done", reader);

	struct target tracer = target_start("proctool trace -f -o pipe work -p %d", tree.pid);
	await_answer(&tree, "probed", "1");
	REQUIRE_PRINTS("TracerPid:\t0", "grep TracerPid /proc/%s/status", reader);
	interrupt(&tracer);
	sh("kill %s", reader);
	target_stop(&tree);
}

TEST(several_processes_are_named_by_any_of_their_threads)
{
	build_server();
	struct target first = start_server("./server");
	struct target second = start_server("./server");
	const char *thread = sh("ls /proc/%d/task | grep -vx %d", second.pid, second.pid);
	struct target tracer =
		target_start("proctool trace --json -o records a.out:work -p %d -p %s -p %d",
			     first.pid, thread, first.pid);
	await_answer(&first, "probed", "1");
	await_answer(&second, "probed", "1");
	target_ask(&first, "work");
	target_stop(&first);
	target_ask(&second, "work");
	interrupt(&tracer);
	REQUIRE_PRINTS(format("%d\n%d", first.pid, second.pid), "jq 'select(.args).pid' records");
	REQUIRE_CONTAINS(sh("proctool objects -p %s", thread), "/server");
	target_stop(&second);
}

TEST(processes_may_be_listed_as_pgrep_and_pidof_do)
{
	static const char *const separators[] = { ",", " ", "\n" };
	build_lineage();
	struct target first = start_server("./lineage");
	struct target second = start_server("./lineage");
	for (size_t i = 0; i < COUNT(separators); i++) {
		struct target tracer = target_start("proctool trace -o records work -p '%d%s%d'",
						    first.pid, separators[i], second.pid);
		await_answer(&first, "probed", "1");
		await_answer(&second, "probed", "1");
		interrupt(&tracer);
	}
	require_failure(2, "',' is not a process id", "proctool trace work -p ,");
	quit(&first);
	quit(&second);
}

TEST(children_beyond_the_descriptor_limit_get_one_message)
{
	struct target parent = target_start(
		"sh -c 'for i in $(seq 30); do sleep 600 & all=\"$all $!\"; done; echo ready; "
		"read line; kill $all'");
	REQUIRE_CONTAINS(target_line(&parent), "ready");
	struct target tracer = target_start(
		"prlimit -n=50 proctool trace --ptrace -f -o records syscall:chdir -p %d 2>&1",
		parent.pid);
	REQUIRE_CONTAINS(target_line(&tracer), "Too many open files");
	REQUIRE_CONTAINS(target_line(&tracer), "more for the same reason");
	REQUIRE_CONTAINS(target_line(&tracer), "ulimit");
	kill(tracer.pid, SIGINT);
	ATF_REQUIRE_EQ(1, WEXITSTATUS(await_exit(&tracer)));
	quit(&parent);
}

/* A signal for the tracer, or SIGPIPE for closing its pipe. */
static void end_trace(struct target *tracer, int how)
{
	if (how == SIGPIPE)
		fclose(tracer->output);
	else
		kill(tracer->pid, how);
	ATF_REQUIRE_EQ(how == SIGKILL ? SIGKILL : 0, await_exit(tracer));
}

TEST(no_ending_harms_a_process_of_the_tree)
{
	static const int endings[] = { SIGINT, SIGPIPE, SIGKILL };
	build_lineage();
	struct target tree = start_server("./lineage 3");
	for (size_t i = 0; i < COUNT(endings) * COUNT(engines); i++) {
		struct target tracer = target_start("proctool trace %s -f a.out:work "
						    "a.out:work:return syscall:wait4 -p %d 2>&1",
						    engines[i % COUNT(engines)], tree.pid);
		await_answer(&tree, "probed", "3");
		REQUIRE_ANSWER("3", &tree, "fork");
		REQUIRE_CONTAINS(target_line(&tracer), " ");
		end_trace(&tracer, endings[i / COUNT(engines)]);

		sh("pid=%d; until while grep -q 'TracerPid:.[1-9]' /proc/$pid/status; do :; done; "
		   "! pid=$(pgrep -P $pid); do :; done",
		   tree.pid);
		await_answer(&tree, "probed", "0");
		REQUIRE_ANSWER("3", &tree, "fork");
		REQUIRE_ANSWER("3", &tree, "work");
	}
	quit(&tree);
}

TEST(tree_of_a_command_outlives_a_killed_tracer)
{
	build_lineage();
	for (size_t i = 0; i < COUNT(engines); i++) {
		struct target tracer = start_server(format(
			"proctool trace %s -f -o records a.out:work -- ./lineage 3", engines[i]));
		REQUIRE_ANSWER("3", &tracer, "probed");
		end_trace(&tracer, SIGKILL);
		await_answer(&tracer, "probed", "0");
		REQUIRE_ANSWER("3", &tracer, "work");
		fclose(tracer.input);
		ATF_REQUIRE_EQ(EOF, fgetc(tracer.output));
	}
}

TEST(lines_stay_whole_beside_the_commands_own)
{
	REQUIRE_PRINTS(
		"2000 2000 0",
		"proctool trace -a 1 syscall:write -- "
		"sh -c 'for i in $(seq 2000); do echo own; done >&2' 2>&1 | "
		"awk '/^own$/ { own++; next } /^[0-9]+ +syscall:write .0x1.$/ { ours++; next } "
		"!/not followed/ { torn++ } END { print own, ours, torn + 0 }'");
}

/* Has the target make many more events, and returns the tracer's memory in KiB once it has them. */
static long memory_after_more(struct target *tracer, long *events)
{
	*events += strtol(target_ask(tracer, "many"), NULL, 10);
	sh("until [ $(wc -l <records) = %ld ]; do sleep 0.01; done", *events);
	return strtol(sh("sed -n 's/^RssAnon://p' /proc/%d/status", tracer->pid), NULL, 10);
}

TEST(memory_does_not_grow_with_events_or_children)
{
	/* The sanitizer's allocator takes longer to settle, but finds leaks by itself. */
	const char *sanitizers = getenv("SANITIZE");
	long slack = sanitizers != NULL && *sanitizers != '\0' ? 4096 : 256;
	build_lineage();
	for (size_t i = 0; i < COUNT(engines); i++) {
		/* The sanitizer would keep what has been freed. */
		struct target tracer = start_server(format(
			"env ASAN_OPTIONS=quarantine_size_mb=0:thread_local_quarantine_size_kb=0 "
			"proctool trace %s -f -a s -o records a.out:work -- ./lineage",
			engines[i]));
		long events = 0;
		long before = memory_after_more(&tracer, &events);
		long after = before;
		for (int round = 0; round < 4; round++)
			after = memory_after_more(&tracer, &events);
		ATF_REQUIRE_MSG(before > 0 && after - before < slack, "%ld KiB, then %ld", before,
				after);
		quit(&tracer);
	}
}

/* Reads from a terminal up to the end of `text`, and returns all that came. */
static const char *read_through(int terminal, const char *text)
{
	const char *seen = "";
	for (char byte; strstr(seen, text) == NULL; seen = format("%s%c", seen, byte))
		ATF_REQUIRE_MSG(read(terminal, &byte, 1) == 1, "only %s", seen);
	return seen;
}

static int open_terminal(void)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	ATF_REQUIRE(terminal >= 0 && unlockpt(terminal) == 0);
	return terminal;
}

TEST(progress_shows_on_a_terminal_and_gives_way_to_the_summary)
{
	build_lineage();
	int terminal = open_terminal();
	struct target tree = start_server("./lineage");
	struct target tracer = target_start("proctool trace -c a.out:work -p %d 2<>%s", tree.pid,
					    ptsname(terminal));
	read_through(terminal, "Ctrl-C ends the trace\r\n");
	REQUIRE_ANSWER("1", &tree, "work");
	ATF_REQUIRE_MATCH("\rtracing for [0-9]+:[0-9]{2}, 1 event",
			  read_through(terminal, "1 event\033[K"));
	quit(&tree);
	REQUIRE_CONTAINS(read_through(terminal, "\n"), "\r\033[K         1  lineage`work\r\n");
	ATF_REQUIRE_EQ(0, await_exit(&tracer));
}

TEST(progress_leaves_a_commands_unfinished_line_alone)
{
	int terminal = open_terminal();
	struct target tracer = target_start(
		"proctool trace syscall:chdir -- sh -c 'printf Name: >&2; read name' 2<>%s",
		ptsname(terminal));
	const char *seen = read_through(terminal, "0 events\0338");
	REQUIRE_CONTAINS(seen, "Name:");
	ATF_REQUIRE(strpbrk(seen, "\r\n") == NULL);
	quit(&tracer);
}
