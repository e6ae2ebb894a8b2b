/* SPDX-License-Identifier: BSD-2-Clause */
/* gdb shows the same of a fork through proctool gdbserver as through its own server. */
#include "gdbserver/sessions.h"

TEST(fork_is_followed_in_the_parent)
{
	const char *log =
		compare("fork", "break add | catch fork | continue | continue | continue");
	REQUIRE_IN_ORDER(log, "forked process", "Detaching after fork", "add (amount=1)",
			 "app: child gave 0x700");
}

/* The parent runs on by itself, so it is not known whether it will have printed. */
TEST(fork_is_followed_in_the_child)
{
	const char *log =
		compare("fork quietly", "set follow-fork-mode child | break add | "
					"continue | backtrace | print own_number | continue");
	REQUIRE_IN_ORDER(log, "Attaching after", "add (amount=7)", "in fork_child", "$1 = 0",
			 "exited with code 07");
}

TEST(both_sides_of_a_fork_are_debugged)
{
	const char *log =
		compare("fork", "set detach-on-fork off | break add | tbreak waitpid | "
				"continue | inferior 2 | continue | print total | continue | "
				"inferior 1 | continue | continue");
	REQUIRE_IN_ORDER(log, "New inferior 2", "add (amount=7)", "exited with code 07",
			 "add (amount=1)", "exited with code 03", "app: child gave 0x700");
}

/* Their order is chance, so only totals can be checked. gdb stops at each exit. */
TEST(racing_processes_lose_no_hit_and_no_signal)
{
	app_build("");
	const char *log = session_run(
		QUICK_GDB, "proctool gdbserver -- ./app race-processes",
		"set detach-on-fork off | set schedule-multiple on | handle SIGUSR1 nostop | "
		"break checkpoint | ignore 1 9999 | continue | inferior 1 | continue | inferior 1 "
		"| "
		"continue | inferior 1 | continue | info breakpoints");
	REQUIRE_IN_ORDER(log, "exited with code 03", "already hit 401 times", "app: handled 100",
			 "app: handled 100", "app: handled 100", "app: handled 100");
	const char *signals = sh("grep -c 'received signal SIGUSR1' gdb.log");
	ATF_REQUIRE_STREQ("40", signals);
}

TEST(vfork_is_followed_in_the_parent)
{
	const char *log = compare("vfork", "break add | break execl | continue | continue");
	REQUIRE_IN_ORDER(log, "Detaching after vfork", "add (amount=1)", "app: child gave 0x900");
}

TEST(vfork_is_followed_in_the_child)
{
	const char *log =
		compare("vfork quietly", "set follow-fork-mode child | break add | continue | "
					 "continue");
	REQUIRE_IN_ORDER(log, "Attaching after", "executing new program", "add (amount=9)",
			 "exited with code 011");
}
