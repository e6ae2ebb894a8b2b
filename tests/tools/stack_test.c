/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool stack. */
#include "tools/run.h"

#include <signal.h>
#include <sys/wait.h>

#define ALLOW_TRACERS "import ctypes; ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_ulong(-1))"

static struct target start(const char *command)
{
	struct target target = puppet_start(command);
	export_pid(target.pid);
	return target;
}

static struct target start_threads(void)
{
	sh("gcc -g -fomit-frame-pointer -pthread -o threads \"$FIXTURES/tools/threads.c\"");
	return start("./threads");
}

static void stop(const struct target *target)
{
	int status;
	ATF_REQUIRE(kill(target->pid, SIGSTOP) == 0);
	ATF_REQUIRE(waitpid(target->pid, &status, WUNTRACED) == target->pid && WIFSTOPPED(status));
}

static void require_running(struct target *target)
{
	const char *echo = target_ask(target, "hello");
	ATF_REQUIRE_STREQ("hello", echo);
	sh("! grep 'TracerPid:.[1-9]' /proc/$PID/task/*/status");
}

TEST(every_thread_is_walked_to_its_end_and_runs_on)
{
	struct target target = start_threads();
	REQUIRE_PRINTS(query("proctool stack -p $PID --json",
			     "[.tid, .incomplete, ([.frames[] | select(.symbol == \"descend\")] | "
			     "length), any(.frames[]; .symbol == \"main\")] | map(tostring) | "
			     "join(\" \")"),
		       "echo $PID null 0 true; echo $(ls /proc/$PID/task | grep -vx $PID) null "
		       "5001 false");
	require_running(&target);
	target_stop(&target);
}

TEST(text_has_thread_names_source_lines_and_the_reason_for_a_cut)
{
	struct target target = start_threads();
	const char *text = sh("proctool stack -p $PID --source --depth 20");
	REQUIRE_CONTAINS(text, format("thread %d (threads)\n", target.pid));
	REQUIRE_CONTAINS(text, "(deep\\x1b[2J)\n");
	REQUIRE_CONTAINS(text, "threads`descend+0x");
	REQUIRE_CONTAINS(text, sh("grep -n RECURSION \"$FIXTURES/tools/threads.c\" | "
				  "sed 's/:.*//; s/^/threads.c:/'"));
	REQUIRE_CONTAINS(text, "incomplete: there are more frames");
	target_stop(&target);
}

TEST(stopped_process_stays_stopped)
{
	struct target target = start_threads();
	stop(&target);
	REQUIRE_CONTAINS(sh("proctool stack -p $PID"), "threads`main+0x");

	/* A released thread is runnable for a moment, on its way back into the stop. */
	sh("while grep -q '^State:.R' /proc/$PID/task/*/status; do :; done");
	REQUIRE_PRINTS("T\nT", "awk '$1 == \"State:\" { print $2 }' /proc/$PID/task/*/status");
	ATF_REQUIRE(kill(target.pid, SIGCONT) == 0);
	require_running(&target);
	target_stop(&target);
}

TEST(process_runs_while_the_output_waits_for_its_reader)
{
	struct target target = start_threads();
	/* The deep thread's frames are more than a pipe holds. */
	struct target tool = target_start("proctool stack -p $PID");
	REQUIRE_CONTAINS(target_line(&tool), "thread ");
	require_running(&target);
	ATF_REQUIRE(waitpid(tool.pid, NULL, WNOHANG) == 0);
	target_stop(&tool);
	target_stop(&target);
}

TEST(process_that_is_already_traced_is_refused)
{
	struct target target = start_threads();
	struct proc_handle *handle = attach(target.pid, 0);
	require_failure(1, "trace", "proctool stack -p $PID");
	REQUIRE_OK(proc_detach(handle, 0));
	target_stop(&target);
}

static void require_same_as_eu_stack(const char *command)
{
	struct target target = start(command);
	stop(&target);
	sh("eu-stack -q -n 0 -p $PID | awk '/^TID/ { tid = $2 + 0 } "
	   "/^#/ { sub(/0x0*/, \"0x\", $2); print tid, $2 }' | sort -s -n -k1,1 >theirs");
	sh("proctool stack -p $PID --json | jq -r '\"\\(.tid) \\(.frames[].address)\"' | "
	   "sort -s -n -k1,1 >ours");
	sh("[ $(wc -l <theirs) -gt 5 ] && diff theirs ours >&2");
	target_stop(&target);
}

TEST(python_agrees_with_eu_stack)
{
	require_same_as_eu_stack("python3 -uc '" ALLOW_TRACERS "; input(\"ready\\n\")'");
}

TEST(node_agrees_with_eu_stack)
{
	/* It reports from a second process, once it has come to rest in its event loop. */
	sh("echo '" ALLOW_TRACERS "; import os, sys; os.execvp(sys.argv[1], sys.argv[1:])' >allow");
	sh("echo 'require(\"child_process\").spawn(\"sh\", [\"-c\", `until grep -q poll "
	   "/proc/${process.pid}/wchan; do :; done; echo ready`], { stdio: [0, 1, 2] });"
	   "setInterval(() => {}, 1e6)' >idle.js");
	require_same_as_eu_stack("python3 allow node idle.js");
}
