/* SPDX-License-Identifier: BSD-2-Clause */
/* However a trace ends, the target is left as it would have been untraced. */
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>

#include "trace/tracing.h"

TEST(signal_reaches_the_command_once)
{
	build_calls("");
	trace(SIGUSR1, "a.out:on_signal -- ./calls signal");
	REQUIRE_RECORDS(format("on_signal(%#x)", SIGUSR1));
}

TEST(death_by_signal_is_passed_on_after_the_summary)
{
	struct target tracer = target_start(
		"proctool trace -c --json -o records syscall:kill -- sh -c 'kill -USR2 $$'");
	int status = await_exit(&tracer);
	ATF_REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGUSR2);
	REQUIRE_RECORDS("syscall:kill*1");
}

TEST(command_inherits_no_signal_state_and_no_descriptor)
{
	static const char *const commands[] = { "grep '^Sig[BI]' /proc/self/status",
						"ls /proc/self/fd" };
	for (size_t i = 0; i < COUNT(commands); i++) {
		const char *output = trace(0, format("-c libc:exit -- %s", commands[i]));
		REQUIRE_PRINTS(output, "%s", commands[i]);
	}
}

TEST(pipe_that_the_command_closes_is_closed)
{
	/* The command goes on only once its reader has seen the end of the pipe. */
	sh("mkfifo seen");
	struct target tracer = target_start("proctool trace -c -o records libc:exit -- "
					    "sh -c 'exec >&- 3>&-; read line <seen' 3>&1");
	ATF_REQUIRE_EQ(EOF, fgetc(tracer.output));
	sh("echo >seen");
	ATF_REQUIRE_EQ(0, await_exit(&tracer));
}

TEST(closed_standard_error_gives_its_number_to_no_other_file)
{
	REQUIRE_PRINTS("ran", "proctool trace -o records libnone:f -- echo ran 2>&-");
	REQUIRE_PRINTS("", "cat records");
}

TEST(attached_target_runs_on_with_its_semaphore_lowered)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGKILL };
	static const char *const ways[] = { "", "-c" };
	signal(SIGHUP, SIG_DFL);
	build_server();
	struct target server = start_server("./server");
	for (size_t i = 0; i < COUNT(signals) * COUNT(ways); i++) {
		int number = signals[i % COUNT(signals)];
		struct target tracer = target_start(
			"proctool trace --json -o records %s a.out:work usdt:shop:sale -p %d",
			ways[i / COUNT(signals)], server.pid);
		await_answer(&server, "probed", "1");
		REQUIRE_ANSWER("1", &server, "sell");
		kill(tracer.pid, number);
		ATF_REQUIRE_EQ(number == SIGKILL ? SIGKILL : 0, await_exit(&tracer));
		if (number != SIGKILL)
			REQUIRE_CONTAINS(records(), "shop:sale");

		sh("while grep -q 'TracerPid:.[1-9]' /proc/%d/task/*/status; do :; done",
		   server.pid);
		REQUIRE_ANSWER("0", &server, "probed");
		REQUIRE_ANSWER("0", &server, "sell");
	}
}

TEST(forked_child_does_not_inherit_the_semaphore)
{
	build_server();
	sh("printf 'sell\\nfork\\n' >input");
	REQUIRE_PRINTS(trace(40, "usdt:shop:sale -- ./server <input"), "printf 'ready\\n1\\n0'");
	REQUIRE_PRINTS(trace(40, "-c usdt:shop:sale -- ./server <input"), "printf 'ready\\n1\\n0'");
}

TEST(closed_pipe_ends_the_trace_even_while_nothing_happens)
{
	build_server();
	struct target server = start_server("./server");
	struct target tracer = target_start("proctool trace a.out:work -p %d 2>&1", server.pid);
	await_answer(&server, "probed", "1");
	target_ask(&server, "work");
	REQUIRE_CONTAINS(target_line(&tracer), "server`work");
	fclose(tracer.output);
	ATF_REQUIRE_EQ(0, await_exit(&tracer));
	REQUIRE_ANSWER("0", &server, "probed");
}

TEST(command_outlives_a_closed_pipe)
{
	build_calls("");
	sh("{ proctool trace 'syscall:*' -- ./calls plain 2>&1 >stdout; echo $? >status; } | true");
	REQUIRE_PRINTS("37\n7", "cat stdout status");
}

/* The server exits with 40 and the number of signals that it has had. */
static void require_one_signal(struct target *tracer)
{
	await_answer(tracer, "probed", "0");
	await_answer(tracer, "signals", "1");
	fputs("quit\n", tracer->input);
	fflush(tracer->input);
	ATF_REQUIRE_EQ(W_EXITCODE(41, 0), await_exit(tracer));
	REQUIRE_RECORDS("work*1");
}

#define TRACE_SERVER "proctool trace -c --json -o records a.out:work -- ./server"

TEST(signal_to_the_tracer_or_its_group_reaches_the_command_once)
{
	build_server();
	for (int sign = -1; sign <= 1; sign += 2) {
		struct target tracer = start_server("setsid " TRACE_SERVER);
		target_ask(&tracer, "work");
		kill(sign * tracer.pid, SIGTERM);
		require_one_signal(&tracer);
	}
}

TEST(ctrl_c_of_a_terminal_reaches_the_command_once)
{
	build_server();
	int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
	ATF_REQUIRE(terminal >= 0 && unlockpt(terminal) == 0);

	/* A session's leader takes the first terminal that it opens. */
	struct target tracer = start_server(
		format("setsid sh -c 'exec " TRACE_SERVER " 2<>%s'", ptsname(terminal)));
	target_ask(&tracer, "work");
	ATF_REQUIRE(write(terminal, "\003", 1) == 1);
	require_one_signal(&tracer);
}
