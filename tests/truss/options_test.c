/* SPDX-License-Identifier: BSD-2-Clause */
/* The options of proctool truss, and its lines for what is not a finished call. */
#include "tools/run.h"

#include <signal.h>
#include <sys/wait.h>

static void build_events(void)
{
	sh("cc -pthread -o events $FIXTURES/truss/events.c");
}

static char *truss_query(const char *arguments, const char *filter)
{
	return query(format("{ proctool truss --json %s 2>&1; }", arguments), filter);
}

/* The case's time limit bounds the wait. */
static void await_line(const char *part)
{
	sh("until grep -qF -e '%s' lines 2>/dev/null; do sleep 0.05; done", part);
}

static int exit_status_of(const struct target *target)
{
	int status;
	ATF_REQUIRE_EQ(target->pid, waitpid(target->pid, &status, 0));
	return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(counts_are_exact_in_two_threads)
{
	build_events();
	ATF_REQUIRE_STREQ(
		"access 2000 500 true",
		truss_query("-c -t access,exit -- ./events 1000",
			    "select(.count > 1) | \"\\(.syscall) \\(.count - 1) \\(.errors - "
			    "1) \\(.elapsed > 0)\""));
	REQUIRE_PRINTS("COUNT ERRORS CALL\n2001 501 access\n1 0 execve\n2002 501 total",
		       "proctool truss -c -t 'exec*' -t access -- ./events 1000 2>&1 | awk '{ "
		       "print $1, $2, $4 }'");
}

TEST(failed_leaves_out_what_succeeds)
{
	build_events();
	sh("proctool truss --failed -o lines -- ./events 8");
	REQUIRE_PRINTS("4", "grep -c 'access(\"missing\", X_OK) = -1 ENOENT$' lines");
	REQUIRE_PRINTS("", "grep -v -e ' = -1 E' -e '+++ exited with 0 +++' lines || true");
}

TEST(lines_name_their_thread_once_there_are_two)
{
	build_events();
	sh("proctool truss -o lines -- ./events 1");
	REQUIRE_CONTAINS(sh("head -1 lines"), "execve(\"./events\", [\"./events\", \"1\"], ?) = 0");
	REQUIRE_PRINTS("2", "grep -E '^[0-9]+ +exit(_group)?[(]0[)] = [?]$' lines | cut -d' ' -f1 "
			    "| sort -u | wc -l");
}

TEST(children_are_traced_only_when_followed)
{
	const char *execs = "select(.syscall) | .args[0]";
	ATF_REQUIRE_STREQ("/bin/sh", truss_query("-t execve -- /bin/sh -c '/bin/true; :'", execs));
	ATF_REQUIRE_STREQ("/bin/sh\n/bin/true",
			  truss_query("-f -t execve -- /bin/sh -c '/bin/true; :'", execs));
}

TEST(times_are_those_of_the_entry_and_the_call)
{
	sh("proctool truss -de -t '*sleep,exit_group' -o lines -- sleep 0.2");
	REQUIRE_PRINTS("1 1", "awk '/sleep.* = 0$/ { began = $1; took = $2 } /exit_group/ { print "
			      "(took >= 0.2), ($1 >= began + 0.2) }' lines");
}

TEST(stack_leads_to_the_caller)
{
	build_events();
	ATF_REQUIRE_STREQ("probe_folders count_in_two_threads main",
			  truss_query("-s -t access -- ./events 1",
				      "select(.args[0] == \"missing\" and .tid == .pid) | "
				      "[.frames[1:4][].symbol] | join(\" \")"));
}

TEST(crash_has_its_address_and_stack)
{
	build_events();
	REQUIRE_PRINTS("139", "ulimit -c 0; { proctool truss -t exit -o lines -- ./events crash; } "
			      "2>/dev/null; echo $?");
	REQUIRE_PRINTS("--- SIGSEGV {si_signo=SIGSEGV, si_code=SEGV_MAPERR, si_addr=0x120} "
		       "---\n--- dying of SIGSEGV ---",
		       "head -2 lines");
	REQUIRE_CONTAINS(sh("sed -n 3p lines"), "events`crash+");
	REQUIRE_CONTAINS(sh("tail -1 lines"), "+++ killed by SIGSEGV");
}

TEST(blocked_call_is_shown_and_a_signal_restarts_it)
{
	build_events();
	struct target echo = target_start("./events echo");
	ATF_REQUIRE_STREQ("ready", target_line(&echo));
	struct target truss = target_start("proctool truss -o lines -p %d", echo.pid);
	await_line(", 1) <blocked>");

	kill(echo.pid, SIGUSR1);
	await_line(
		format("--- SIGUSR1 {si_signo=SIGUSR1, si_code=SI_USER, si_pid=%d, si_uid=%d} ---",
		       getpid(), getuid()));
	REQUIRE_CONTAINS(sh("grep -B1 SIGUSR1 lines | head -1"), ", 1) = ? ERESTARTSYS");
	ATF_REQUIRE_STREQ("a", target_ask(&echo, "a"));
	await_line("read(0, \"a\", 1) = 1");

	kill(truss.pid, SIGINT);
	ATF_REQUIRE_EQ(0, exit_status_of(&truss));
	ATF_REQUIRE_STREQ("b", target_ask(&echo, "b"));
}

TEST(call_that_the_attach_interrupts_keeps_its_name)
{
	struct target sleeper = target_start("sleep 1000");
	sh("until grep -q '(sleep) S' /proc/%d/stat; do sleep 0.05; done", sleeper.pid);
	target_start("proctool truss -t clock_nanosleep -o lines -p %d", sleeper.pid);
	await_line("<blocked>");
	REQUIRE_CONTAINS(sh("cat lines"), "clock_nanosleep(CLOCK_REALTIME, 0, 0x");
	target_stop(&sleeper);
}

TEST(blocked_call_is_counted_once_in_json)
{
	build_events();
	struct target truss =
		target_start("proctool truss --json -t read -o lines -- ./events echo");
	await_line("\"blocked\":\"read\",\"args\":[\"0\"");
	fputs("q", truss.input);
	fflush(truss.input);
	ATF_REQUIRE_EQ(7, exit_status_of(&truss));
	REQUIRE_PRINTS("[\"q\",true]", "jq -c 'select(.syscall and .args[0] == \"0\") | [.args[1], "
				       ".elapsed >= 5e8]' lines");
}

TEST(wrong_usage_is_named)
{
	require_failure(2, "'opn' is not a system call",
			"proctool truss -t 'read, opn' -- touch ran");
	require_failure(2, "-t needs system calls", "proctool truss -t , -- touch ran");
	require_failure(2, "'32769' is not a size", "proctool truss -b 32769 -- touch ran");
	require_failure(2, "put -- before the command 'touch'", "proctool truss touch ran");
	require_failure(2, "put -p before the process id 12", "proctool truss 12");
	require_failure(2, "-c does not go with -s", "proctool truss -cs -- touch ran");
	require_failure(2, "name one target", "proctool truss");
	ATF_REQUIRE(access("ran", F_OK) != 0);
}
