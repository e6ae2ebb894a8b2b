/* SPDX-License-Identifier: BSD-2-Clause */
/* What becomes of the target when gdb or the server goes away. */
#include <signal.h>

#include "gdbserver/sessions.h"

#define KILL_GDB    "kill -KILL $PPID"
#define KILL_SERVER "kill -KILL $(cat server.pid)"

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
