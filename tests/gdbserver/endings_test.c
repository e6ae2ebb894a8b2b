/* SPDX-License-Identifier: BSD-2-Clause */
/* What becomes of the target when gdb or the server goes away. */
#include <signal.h>
#include <sys/wait.h>

#include "gdbserver/sessions.h"

#define KILL_GDB    "kill -KILL $PPID"
#define KILL_SERVER "kill -KILL $(cat server.pid)"

/* A call that stops at a breakpoint is an error, which would end the script. */
#define TRY(command) "python | try: gdb.execute('" command "') | except gdb.error: pass | end"

/* gdb's status is of no interest here, as it is killed or loses its server. */
static void run_gdb(const char *server, const char *commands)
{
	script_write("script", commands);
	sh(QUICK_GDB "-ex 'target remote | echo $$ >server.pid; exec %s' -x script ./app "
		     ">gdb.log 2>&1 </dev/null; true",
	   server);
	sh("while grep -qs '^State:.[^Z]' /proc/$(cat server.pid)/status; do sleep 0.01; done");
}

/* One of the app's threads calls add() all the time, so a trap that was left would kill it. */
static void check_survives(const char *commands, const char *expected)
{
	app_build("");
	struct target app = app_start("busy");
	run_gdb(format("proctool gdbserver -p %d", app.pid), commands);
	REQUIRE_CONTAINS(sh("cat gdb.log"), expected);
	app_require_unharmed(&app);
	target_stop(&app);
}

static void check_killed_at_a_stop(const char *kill)
{
	check_survives(format("set breakpoint always-inserted on | awatch total | break add | "
			      "continue | shell %s",
			      kill),
		       "hit ");
}

TEST(attached_target_survives_the_death_of_gdb_at_a_stop)
{
	check_killed_at_a_stop(KILL_GDB);
}

TEST(attached_target_survives_the_death_of_the_server_at_a_stop)
{
	check_killed_at_a_stop(KILL_SERVER);
}

/* The app makes its file anew after another 100 hits. */
static void check_killed_among_hits(const char *kill)
{
	check_survives(
		format("set var spins = 0 | break add if amount < 0 | watch odd | "
		       "shell rm -f spinning; (until [ -e spinning ]; do sleep 0.01; done; %s) & | "
		       "continue",
		       kill),
		"Hardware watchpoint 2");
}

TEST(attached_target_survives_the_death_of_gdb_among_hits)
{
	check_killed_among_hits(KILL_GDB);
}

TEST(attached_target_survives_the_death_of_the_server_among_hits)
{
	check_killed_among_hits(KILL_SERVER);
}

TEST(detach_discards_a_signal_that_gdb_would_not_pass)
{
	app_build("");
	struct target app = app_start("serve");
	run_gdb(format("proctool gdbserver -p %d", app.pid),
		format("handle SIGTERM nopass | shell kill -TERM %d | continue | detach", app.pid));
	REQUIRE_CONTAINS(sh("cat gdb.log"), "received signal SIGTERM");
	app_require_unharmed(&app);
	target_stop(&app);
}

/* The function returns by a fault, which is not the program's to get. */
TEST(attached_target_survives_the_death_of_the_server_after_a_call)
{
	check_survives("print linked_scale(1, 2) | shell " KILL_SERVER, "$1 = 2");
}

/* The command ends only after gdb, and the call returns only after the command. */
#define CALL_THAT_KILLS_GDB                                                                        \
	"shell echo $PPID >gdb.pid | print (int)system(\"pid=$(cat gdb.pid); kill -KILL $pid; "    \
	"while grep -qs ^State:.[^Z] /proc/$pid/status; do sleep 0.01; done\")"

TEST(attached_target_survives_the_death_of_gdb_during_a_call)
{
	check_survives("print linked_scale(1, 2) | " CALL_THAT_KILLS_GDB, "$1 = 2");
}

/* Returns what the app answers after the commands, which add to its total of 0. */
static char *total_after(const char *commands)
{
	app_build("");
	struct target app = app_start("serve");
	run_gdb(format("proctool gdbserver -p %d", app.pid), commands);
	char *total = format("%s", target_ask(&app, "0"));
	app_require_unharmed(&app);
	target_stop(&app);
	return total;
}

TEST(nested_calls_are_finished_after_the_death_of_gdb)
{
	ATF_REQUIRE_STREQ("321",
			  total_after("print add(1) | break add | " TRY("print add(20)") " | " TRY(
				  "print add(300)") " | shell " KILL_GDB));
}

TEST(detach_is_refused_during_a_call_which_is_finished_when_gdb_quits)
{
	ATF_REQUIRE_STREQ("20", total_after("break add | " TRY("print add(20)") " | detach"));
	REQUIRE_IN_ORDER(sh("cat gdb.log"), "is in a function that gdb has called", "Can't detach");
}

TEST(call_that_gdb_has_unwound_does_not_delay_a_detach)
{
	ATF_REQUIRE_STREQ("0",
			  total_after("break add | " TRY("print add(20)") " | return 0 | detach"));
	REQUIRE_CONTAINS(sh("cat gdb.log"), "detached");
}

TEST(call_that_faults_is_abandoned_when_gdb_quits)
{
	check_survives("print (int)puts(1)", "received signal SIGSEGV");
}

TEST(fault_of_a_call_that_gdb_has_unwound_is_not_delivered_at_a_detach)
{
	check_survives("set unwindonsignal on | print (int)puts(1)", "detached");
}

TEST(registers_that_no_thread_has_run_with_are_put_back_after_the_death_of_gdb)
{
	check_survives("set var $sp = 0 | set var $pc = 0 | print $pc | shell " KILL_GDB, "0x0");
}

static void check_signal_outlasts(const char *call)
{
	app_build("");
	struct target app = app_start("serve");
	run_gdb(format("proctool gdbserver -p %d", app.pid),
		format("shell kill -TERM %d | continue | %s", app.pid, call));
	int status;
	ATF_REQUIRE_EQ(app.pid, waitpid(app.pid, &status, 0));
	ATF_REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
}

TEST(signal_from_before_a_call_is_delivered_after_the_death_of_gdb)
{
	check_signal_outlasts(CALL_THAT_KILLS_GDB);
}

TEST(signal_from_before_a_call_is_delivered_at_a_detach)
{
	check_signal_outlasts("print add(1) | detach");
}

/* The child would call add() too. */
TEST(attached_target_and_its_child_survive_the_death_of_the_server_at_a_fork)
{
	app_build("");
	struct target app = app_start("serve");
	run_gdb(format("proctool gdbserver -p %d", app.pid),
		format("set breakpoint always-inserted on | break add | catch fork | "
		       "shell echo fork >/proc/%d/fd/0 | continue | shell " KILL_SERVER,
		       app.pid));
	REQUIRE_CONTAINS(sh("cat gdb.log"), "forked process");
	REQUIRE_CONTAINS(target_line(&app), "child gave 0x700");
	app_require_unharmed(&app);
	target_stop(&app);
}

TEST(stopped_process_runs_under_gdb_and_stays_stopped_afterwards)
{
	app_build("");
	struct target app = app_start("busy");
	sh("kill -STOP %d; until grep -q '^State:.T' /proc/%d/status; do :; done", app.pid,
	   app.pid);
	run_gdb(format("proctool gdbserver -p %d", app.pid),
		"break add | continue | continue | detach");
	REQUIRE_IN_ORDER(sh("cat gdb.log"), "hit Breakpoint 1", "hit Breakpoint 1", "detached");
	sh("until grep -q '^State:.T' /proc/%d/status; do :; done; kill -CONT %d", app.pid,
	   app.pid);
	app_require_unharmed(&app);
	target_stop(&app);
}

static void check_command_ends(const char *ending)
{
	app_build("");
	run_gdb("proctool gdbserver -- ./app spin",
		format("break spin | continue | "
		       "python open('app.pid', 'w').write(str(gdb.selected_inferior().pid)) | %s",
		       ending));
	sh("pid=$(cat app.pid) && [ ! -e /proc/$pid ]");
}

TEST(command_ends_with_gdb)
{
	check_command_ends("shell " KILL_GDB);
}

TEST(command_is_killed_on_request)
{
	check_command_ends("kill");
}

TEST(process_that_is_killed_at_a_stop_is_reported_when_it_is_resumed)
{
	static const char *const commands[] = { "continue", "stepi" };
	app_build("");
	for (size_t i = 0; i < COUNT(commands); i++)
		REQUIRE_CONTAINS(
			session_run(
				QUICK_GDB, "proctool gdbserver -- ./app spin",
				format("break add | continue | print total | "
				       "python open('app.pid', "
				       "'w').write(str(gdb.selected_inferior().pid)) | "
				       "shell pid=$(cat app.pid); kill -KILL $pid; "
				       "until grep -q '^State:.Z' /proc/$pid/status; do :; done | "
				       "python gdb.selected_inferior().threads() | %s",
				       commands[i])),
			"terminated with signal SIGKILL");
}

TEST(extended_mode_runs_the_program_again_and_attaches)
{
	app_build("");
	struct target app = app_start("serve");
	script_write(
		"script",
		format("continue | run compute | attach %d | print own_number | detach", app.pid));
	REQUIRE_IN_ORDER(sh(QUICK_GDB
			    "-ex 'target extended-remote | proctool gdbserver -- ./app add' "
			    "-x script ./app 2>stderr </dev/null"),
			 "exited with code 011", "exited with code 03", "$1 = 0", "detached");
	app_require_unharmed(&app);
	target_stop(&app);
}
