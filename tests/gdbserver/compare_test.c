/* SPDX-License-Identifier: BSD-2-Clause */
/* gdb shows the same through proctool gdbserver as through its own server. */
#include "gdbserver/sessions.h"

#define INTERRUPT_WHEN_SPINNING                                                                    \
	"shell (until [ -e spinning ]; do sleep 0.01; done; kill -INT $PPID) &"

TEST(break_backtrace_and_set_variable)
{
	const char *log =
		compare("compute", "break add | continue | backtrace | "
				   "set var amount = 41 | set var total = 1000 | delete | "
				   "break linked_scale | continue | backtrace | up | "
				   "print total | continue");
	REQUIRE_IN_ORDER(log, "Breakpoint 1, add (amount=1)", "in compute ()", "in main (",
			 "linked_scale (value=1.25, factor=1055)", "exited with code 03",
			 "app: total 1155");
}

TEST(conditional_break_and_ignore_count)
{
	const char *log =
		compare("compute", "break add if amount == 4 | continue | print total | "
				   "condition 1 | ignore 1 1 | continue | info breakpoints");
	REQUIRE_IN_ORDER(log, "add (amount=4)", "$1 = 6", "\"<second&>\" hit Breakpoint 1",
			 "add (amount=100)", "already hit 3 times");
}

TEST(hits_of_racing_threads_are_all_counted)
{
	const char *log = compare("race", "set print thread-events off | break checkpoint | "
					  "ignore 1 9999 | continue | info breakpoints");
	REQUIRE_IN_ORDER(log, "exited with code 03", "already hit 401 times");
}

/* `enter` has the commands that lead from the loop into linked_scale(). */
static void check_stepping(const char *enter)
{
	const char *log = compare(
		"compute",
		format("tbreak compute | continue | next | step | stepi | x/i $pc | nexti | "
		       "x/i $pc | finish | next | %s | backtrace | finish | "
		       "next | step | finish | next | next | next",
		       enter));
	REQUIRE_IN_ORDER(log, "add (amount=1)", "<add+", "Value returned is $1 = 1",
			 "linked_scale (value=1.25, factor=15)", "Value returned is $2 = 18.75",
			 "third (value=18.75)", "Value returned is $3 = 6.25", "printf(");
}

TEST(next_step_stepi_and_finish_with_floating_point_results)
{
	check_stepping("until | until | step");
}

TEST(next_step_stepi_and_finish_with_floating_point_results_32)
{
	app_build("-m32");
	check_stepping("advance linked_scale"); /* gdb's step would pass over it */
}

TEST(next_stops_at_a_breakpoint_within_its_line_and_jump_hits_again)
{
	const char *log =
		compare("compute", "break add | continue | stepi | set $inside = $pc | "
				   "break *$inside | delete 1 | tbreak add | continue | next | "
				   "print $pc == $inside | jump *$pc | print amount");
	REQUIRE_IN_ORDER(log, "Temporary breakpoint 3", "Breakpoint 2", "$1 = 1", "Breakpoint 2",
			 "$2 = 2");
}

TEST(watch_sees_writes_and_reads_of_every_thread)
{
	const char *log =
		compare("compute",
			"break main | continue | watch total if total > 10 | continue | "
			"watch odd.bytes | continue | delete 3 | continue | delete 2 | "
			"rwatch total | continue | delete 4 | awatch total | continue | continue");
	REQUIRE_IN_ORDER(log, "Hardware watchpoint 2", "New value = 15", "x\"", "\"<second&>\" hit",
			 "New value = 115", "read watchpoint 4", "Value = 115",
			 "access (read/write) watchpoint 5", "exited with code 03");
}

static void check_threads(void)
{
	const char *log = compare(
		"compute", "break checkpoint | continue | info threads | "
			   "thread apply all -ascending print own_number | "
			   "thread apply all -ascending print linked_calls | thread 3 | "
			   "set var own_number = 33 | frame function work | print own_number");
	REQUIRE_IN_ORDER(log, "\"app\" checkpoint", "\"first\"", "\"<second&>\"", "$1 = 0",
			 "$2 = 1", "$3 = 2", "$4 = 100", "$5 = 101", "$6 = 101", "$7 = 33");
}

TEST(info_threads_and_thread_local_variables)
{
	check_threads();
}

TEST(info_threads_and_thread_local_variables_32)
{
	app_build("-m32");
	check_threads();
}

TEST(library_is_loaded_twice_with_its_breakpoint_and_variable)
{
	const char *log = compare("plugin", "set breakpoint pending on | break loaded_scale | "
					    "continue | next | print loaded_calls | "
					    "info sharedlibrary | continue | continue");
	REQUIRE_IN_ORDER(log, "loaded_scale (value=2, factor=1)", "$1 = 101", "./libloaded.so",
			 "loaded_scale (value=2, factor=2)", "exited with code 03");
}

static void check_calls(void)
{
	const char *log =
		compare("compute", "break checkpoint | continue | print add(1000) | "
				   "print linked_scale(0.5, 7) | print third(4.5) | continue");
	REQUIRE_IN_ORDER(log, "$1 = 1000", "$2 = 3.5", "$3 = 1.5", "exited with code 03",
			 "app: total 1115");

	/*
	 * A thread that is asleep must go back into its system call. gdbserver 13 fails at that in
	 * 32-bit programs.
	 */
	log = session_run(QUICK_GDB, "proctool gdbserver -- ./app compute",
			  "break checkpoint | continue | thread 3 | set scheduler-locking on | "
			  "print add(own_number) | set scheduler-locking off | continue");
	REQUIRE_IN_ORDER(log, "$1 = 2", "exited with code 03", "app: total 117");
}

TEST(functions_are_called)
{
	check_calls();
}

TEST(functions_are_called_32)
{
	app_build("-m32");
	check_calls();
}

TEST(registers_are_read_and_written)
{
	const char *log = compare(
		"compute",
		"break third | continue | stepi | print $st0 | print $ftag | print $fctrl | "
		"print $mxcsr | print $cs | print $eflags & 0x200 | print $orig_rax | "
		"set $xmm3.v4_float = {1, 2, 3, 4} | set $r11 = 1234 | stepi | print $xmm3 | "
		"print $r11 | print $fs_base == (long)pthread_self()");
	REQUIRE_IN_ORDER(log, "$1 = 18.75", "v4_float = {1, 2, 3, 4}", "= 1234", "$10 = 1");
}

static void check_signals(void)
{
	const char *log = compare(
		"signals", "continue | print handled | signal 0 | print handled | stepi | "
			   "info symbol $pc | continue | print add(0) | "
			   "print $_siginfo._sifields._rt.si_sigval.sival_int++ | continue | "
			   "print $_siginfo._sifields._sigfault.si_addr | signal SIGTERM");
	REQUIRE_IN_ORDER(log, "signal SIGUSR1", "$1 = 14", "signal SIGUSR1", "$2 = 14",
			 "on_signal in", "signal SIG36", "$4 = 77", "signal SIGSEGV",
			 "$5 = (void *) 0x8", "terminated with signal SIGTERM",
			 "app: code -1, value 78", "app: handled 24");
}

TEST(signals_are_passed_discarded_and_replaced)
{
	check_signals();
}

TEST(signals_are_passed_discarded_and_replaced_32)
{
	app_build("-m32");
	check_signals();
}

TEST(program_that_stops_itself_can_be_resumed)
{
	const char *log =
		compare("stop", "break add | continue | continue | stepi | continue | continue");
	REQUIRE_IN_ORDER(log, "signal SIGSTOP", "signal SIGSTOP", "add (amount=9)",
			 "exited with code 011");
}

TEST(system_calls_are_caught)
{
	const char *log = compare("exec ./app add", "catch syscall write execve exit_group | "
						    "continue | continue | continue | continue");
	REQUIRE_IN_ORDER(log, "call to syscall execve", "executing new program",
			 "returned from syscall execve", "call to syscall exit_group",
			 "exited with code 011");
}

TEST(exec_is_followed_into_a_32_bit_program)
{
	sh("mkdir other");
	ATF_REQUIRE(chdir("other") == 0);
	app_build("-m32");
	ATF_REQUIRE(chdir("..") == 0);
	const char *log = compare("exec other/app add", "break add | continue | info threads | "
							"print sizeof($pc) | finish | continue");
	REQUIRE_IN_ORDER(log, "executing new program", "add (amount=9)", "$1 = 4",
			 "Value returned is $2 = 9", "exited with code 011");
}

TEST(thread_that_runs_alone_may_exit)
{
	const char *log = compare("thread-exit", "break exit_thread | continue | "
						 "set scheduler-locking on | next | continue | "
						 "set suppress-cli-notifications on | thread 1 | "
						 "set scheduler-locking off | continue");
	REQUIRE_IN_ORDER(log, "No unwaited-for children left", "exited with code 03");
}

TEST(others_run_on_when_a_thread_is_stepped_out_of_existence)
{
	const char *log = compare("thread-exit", "break exit_thread | continue | "
						 "set suppress-cli-notifications on | stepi 10000");
	REQUIRE_IN_ORDER(log, "exited with code 03");
}

/* Where it stops is chance, so gdb is told not to say. */
static void check_interrupt(const char *setup)
{
	const char *log = compare(
		"spin",
		format("break checkpoint | continue | %s | " INTERRUPT_WHEN_SPINNING
		       " | python gdb.events.stop.connect(lambda stop: print(stop.stop_signal)) | "
		       "set suppress-cli-notifications on | continue | "
		       "set suppress-cli-notifications off | print spins >= 100 | "
		       "set var keep_spinning = 0 | delete | continue",
		       setup));
	REQUIRE_IN_ORDER(log, "SIGINT", "$1 = 1", "exited with code 03");
}

TEST(control_c_interrupts)
{
	check_interrupt("echo");
}

TEST(control_c_interrupts_the_hits_of_a_false_condition)
{
	check_interrupt("break add if amount != 0");
}

TEST(files_are_read_through_the_server)
{
	const char *log = compare_with(GDB "-iex 'set debug-file-directory /none' ", "compute",
				       "break linked_scale | continue | info sharedlibrary | "
				       "info proc exe | remote get app copy | shell cmp app copy");
	REQUIRE_IN_ORDER(log, "from remote target", "target:", "liblinked.so", "exe = '/");
	ATF_REQUIRE(strstr(log, "differ") == NULL);
}

static const char *attach_and_detach(const char *server)
{
	struct target app = app_start("serve");
	sh("until grep -q '^State:.S' /proc/%d/status; do :; done", app.pid);
	const char *log = session_run(
		QUICK_GDB, format("%s %d", server, app.pid),
		format("info threads | print own_number | break add | watch total | "
		       "shell echo 5 >/proc/%d/fd/0 | continue | set var amount = 6 | detach",
		       app.pid));
	const char *answer = target_line(&app);
	ATF_REQUIRE_STREQ("6", answer);
	app_require_unharmed(&app);
	target_stop(&app);
	return log;
}

TEST(attach_and_detach_leave_it_running)
{
	app_build("");
	const char *theirs = attach_and_detach("gdbserver --attach -");
	const char *ours = attach_and_detach("proctool gdbserver -p");
	require_same(theirs, ours);
	REQUIRE_IN_ORDER(ours, "\"first\"", "$1 = 0", "add (amount=5)", "detached");
}
