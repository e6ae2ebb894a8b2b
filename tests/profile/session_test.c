/* SPDX-License-Identifier: BSD-2-Clause */
/* How proctool profile starts and ends, and what becomes of its command and its output. */
#include "profile/busy.h"

#include <signal.h>
#include <sys/wait.h>

TEST(wrong_usage_is_named)
{
	require_failure(2, "name one target", "proctool profile");
	require_failure(2, "name one target", "proctool profile -p 1 -- true");
	require_failure(2, "put -- before the command", "proctool profile true");
	require_failure(2, "'0' is not a frequency", "proctool profile -F 0 -- true");
	require_failure(2, "'1m' is not a whole number", "proctool profile -e 1m -- true");
}

ROOT_TEST(shifted_clock_is_refused_and_a_command_may_have_one)
{
	busy_build("");
	require_failure(1, "time namespace", "unshare -T --monotonic 9 proctool profile -- true");
	sh("unshare -T --boottime 9 proctool profile -o folded -- unshare -T --monotonic 9 ./busy");
	require_time("folded", ";main;outer;heavy[; ]", 150);
}

TEST(status_is_the_command_s)
{
	busy_build("");
	REQUIRE_PRINTS("7", "proctool profile -o folded -- sh -c './busy deep; exit 7'; echo $?");
	ATF_REQUIRE(samples_matching("folded", "deep") > 0);
	REQUIRE_PRINTS("138", "proctool profile -- sh -c 'kill -USR1 $$' >/dev/null; echo $?");
}

TEST(command_s_output_stays_out_of_folded_stacks)
{
	busy_build("");
	REQUIRE_PRINTS("hello", "echo hello | proctool profile -o folded -- cat");
	REQUIRE_CONTAINS(sh("proctool profile -- echo hello 2>&1 >folded"), "hello\n");
	ATF_REQUIRE_EQ(0, strstr(sh("cat folded"), "hello"));
}

TEST(command_inherits_nothing_of_ours)
{
	busy_build("");
	const char *probe = "sh -c 'ls /proc/$$/fd; ulimit -n; exec grep -E \"^(Sig[BI]|Tracer)\" "
			    "/proc/self/status'";
	REQUIRE_PRINTS(sh("%s", probe), "proctool profile -o folded -- %s", probe);
}

/* The usual 1,024 are as few for 256 processors. */
TEST(low_limit_of_descriptors_is_only_the_command_s)
{
	busy_build("");
	REQUIRE_PRINTS("9",
		       "bash -c \"ulimit -Sn 9; proctool profile -o folded -- sh -c 'ulimit -n'\"");
}

TEST(bad_output_fails_before_the_command_runs)
{
	require_failure(1, "cannot write no/graph.svg: No such file",
			"proctool profile -o no/graph.svg -- touch ran");
	require_failure(1, "Is a directory", "proctool profile -o . -- touch ran");
	require_failure(1, "cannot write the output", "proctool profile -- touch ran >&-");
	sh("[ ! -e ran ]");
}

TEST(failed_run_leaves_files_as_they_were)
{
	busy_build("");
	sh("mkdir out && echo precious >out/old.svg");
	require_failure(1, "cannot run absent: No such file",
			"proctool profile -o out/old.svg -- absent");
	require_failure(1, "2147483647", "proctool profile -o out/new.svg -p 2147483647");
	require_failure(1, "File too large",
			"(ulimit -f 1; proctool profile -o out/old.svg -- true)");
	require_failure(
		1, "File too large",
		"ln -s out/old.svg link.svg; (ulimit -f 1; proctool profile -o link.svg -- true)");
	REQUIRE_PRINTS("old.svg\nprecious", "ls out; cat out/old.svg");
	require_failure(1, "No space left", "proctool profile -o /dev/full -- ./busy deep");
}

TEST(output_that_the_command_deletes_is_written_anew_or_fails)
{
	busy_build("");
	sh("mkdir out && echo old >out/folded && ln -s out/folded link");
	sh("proctool profile -o link -- sh -c 'rm out/folded; ./busy deep'");
	ATF_REQUIRE(samples_matching("out/folded", "deep") > 0);
	require_failure(1, "cannot write out/folded: No such file",
			"proctool profile -o out/folded -- rm -r out");
}

TEST(output_keeps_its_mode_and_its_links)
{
	busy_build("");
	sh("seq 100000 >private && chmod 600 private && ln -s private link");
	sh("proctool profile -o link -- ./busy deep && [ -L link ] && ! grep -x 99999 private");
	sh("proctool profile -o private -- ./busy named second");
	ATF_REQUIRE(samples_matching("link", "^second;") > 0);
	REQUIRE_PRINTS("600", "stat -c %%a private");
}

TEST(daemon_of_the_command_is_not_waited_for)
{
	busy_build("");
	sh("mkfifo gate && proctool profile -o folded -- "
	   "sh -c 'cat gate >/dev/null 2>&1 & ./busy deep' && echo >gate");
	ATF_REQUIRE(samples_matching("folded", "deep") > 0);
}

TEST(time_limit_writes_the_profile_and_lets_the_command_finish)
{
	busy_build("");
	REQUIRE_PRINTS("3", "proctool profile -e 1 -o folded -- sh -c "
			    "'until [ -e folded ]; do sleep 0.05; done; exit 3'; echo $?");
}

static int end_with(struct target *profiler, int signal)
{
	int status;
	ATF_REQUIRE_EQ(0, kill(profiler->pid, signal));
	ATF_REQUIRE_EQ(profiler->pid, waitpid(profiler->pid, &status, 0));
	return status;
}

TEST(signal_writes_the_profile_and_is_passed_on)
{
	busy_build("");
	struct target profiler = target_start("proctool profile -o folded -- ./busy serve");
	target_line(&profiler);
	target_ask(&profiler, "work");
	ATF_REQUIRE_EQ(W_EXITCODE(0, SIGTERM), end_with(&profiler, SIGTERM));
	require_share("folded", ";serve;light[; ]", 50, 100);
}

TEST(ctrl_c_writes_the_profile)
{
	busy_build("");
	sh("{ until [ -e ready ]; do sleep 0.05; done; printf '\\003'; } | script -qec \"exec "
	   "proctool profile -o folded -- sh -c './busy deep; : >ready; exec sleep 100'\" "
	   "/dev/null;"
	   "[ $? = 130 ]");
	ATF_REQUIRE(samples_matching("folded", "deep") > 0);
}

/* On a terminal, a message tells that the sampling has begun. */
static struct target start_on_terminal(const char *arguments)
{
	struct target profiler = target_start(
		"script -qec 'exec proctool profile -o folded %s' /dev/null", arguments);
	REQUIRE_CONTAINS(target_line(&profiler), "Ctrl-C ends the profile");
	return profiler;
}

static void require_success(const struct target *profiler)
{
	int status;
	ATF_REQUIRE_EQ(profiler->pid, waitpid(profiler->pid, &status, 0));
	ATF_REQUIRE_EQ(0, status);
}

TEST(attach_takes_threads_and_existing_children_and_leaves_them_running)
{
	busy_build("");
	struct target first = target_start("./busy serve");
	struct target parent = target_start("sh -c 'cp busy second; ./second serve; :'");
	const char *tid = target_line(&first);
	target_line(&parent);

	struct target profiler = start_on_terminal(format("-p %s -p %d", tid, parent.pid));
	target_ask(&first, "work");
	target_ask(&parent, "work");
	fputs("\003", profiler.input);
	fflush(profiler.input);
	require_success(&profiler);

	require_share("folded", "^busy;.*;serve;light[; ]", 20, 80);
	require_share("folded", "^second;.*;serve;light[; ]", 20, 80);
	ATF_REQUIRE_STREQ("done", target_ask(&first, "work"));
	target_stop(&first);
	target_stop(&parent);
}

TEST(end_of_the_attached_process_ends_the_profile)
{
	busy_build("");
	struct target busy = target_start("./busy serve");
	struct target profiler = start_on_terminal(format("-p %s", target_line(&busy)));
	target_ask(&busy, "work");
	target_stop(&busy);
	require_success(&profiler);
	require_share("folded", ";serve;light[; ]", 50, 100);
}
