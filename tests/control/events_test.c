/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_wait_event(), the kinds of event, and the signal with which a thread resumes. */
#include <libproc_compat.h>
#include <poll.h>

#include "control/debugging.h"

static bool is_readable(int fd, int timeout_ms)
{
	return poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, timeout_ms) == 1;
}

TEST(each_event_comes_once_and_shows_in_the_descriptor)
{
	build(CC_64, "debuggee");
	struct proc_handle *handle = create("./debuggee walk");
	pid_t pid = proc_getpid(handle);
	int fd = proc_event_fd(handle);
	ATF_REQUIRE(is_readable(fd, -1));
	REQUIRE_HEX(pid, EXPECT(handle, STOP).tid);

	struct proc_event event = { .size = sizeof(event) };
	ATF_REQUIRE(!is_readable(fd, 0));
	REQUIRE_HEX(0, proc_wait_event(handle, 0, &event));
	REQUIRE_HEX(0, proc_wait_event(handle, 10, &event));
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));

	uint64_t addr = break_at(handle, "a.out", "walk");
	resume(handle, 0, 0);
	ATF_REQUIRE(is_readable(fd, -1));
	REQUIRE_HEX(1, proc_wait_event(handle, 0, &event));
	ATF_REQUIRE(event.kind == PROC_EVENT_BREAKPOINT && event.pid == pid && event.tid == pid);
	ATF_REQUIRE(event.addr == addr && event.pc == addr && !is_readable(fd, 0));

	REQUIRE_HEX(0, RUN_UNTIL(handle, EXIT).status);
	REQUIRE_HEX(pid, EXPECT(handle, EXIT).pid);
	REQUIRE_FAILS(proc_resume(handle, 0, 0), -1, ESRCH, "has ended");
	proc_free(handle);
	require_no_children();
}

TEST(end_of_a_stopped_target_is_an_event)
{
	struct proc_handle *handle = debug(CC_64, "walk");
	kill(proc_getpid(handle), SIGKILL);
	REQUIRE_HEX(SIGKILL, EXPECT(handle, EXIT).status);
	proc_free(handle);
}

TEST(wrong_arguments_are_named)
{
	struct proc_handle *handle = debug(CC_64, "reader");
	struct proc_event event = { 0 };
	const char *const names[] = { "read", "raed" };
	REQUIRE_FAILS(proc_wait_event(handle, 0, &event), -1, EINVAL, "sizeof");
	REQUIRE_FAILS(proc_resume(handle, 0, 0x80), -1, EINVAL, "PROC_RESUME_");
	REQUIRE_FAILS(proc_resume(handle, getpid(), 0), -1, ESRCH, "no thread");
	REQUIRE_FAILS(proc_set_signal(handle, 0, 65), -1, EINVAL, "not a signal");
	REQUIRE_FAILS(proc_set_signal(handle, getpid(), SIGTERM), -1, ESRCH, "no thread");
	REQUIRE_FAILS(proc_choose_syscalls(handle, names, 2), -1, EINVAL, "\"raed\"");

	resume(handle, 0, 0);
	REQUIRE_FAILS(proc_resume(handle, 0, 0), -1, EBUSY, "not stopped");
	REQUIRE_FAILS(proc_resume(handle, 0, PROC_RESUME_STEP), -1, EBUSY, "not stopped");
	REQUIRE_FAILS(proc_set_signal(handle, 0, SIGTERM), -1, EBUSY, "not stopped");
	REQUIRE_OK(proc_stop(handle));
	EXPECT(handle, STOP);
	write_variable(handle, "go", 1);
	finish(handle, 0);
}

TEST_BOTH(signal_comes_with_its_siginfo)
{
	struct proc_handle *handle = debug(cc, "signal");
	struct proc_event event = RUN_UNTIL(handle, SIGNAL);
	siginfo_t info;
	memcpy(&info, event.siginfo, sizeof(info));
	ATF_REQUIRE(event.signal == SIGUSR1 && event.signal_code == SI_QUEUE && event.addr == 0);
	ATF_REQUIRE(info.si_pid == event.pid && info.si_value.sival_int == 77);
	finish(handle, 1);

	handle = debug(cc, "fault");
	event = RUN_UNTIL(handle, SIGNAL);
	ATF_REQUIRE(event.signal == SIGSEGV && event.signal_code == SEGV_MAPERR);
	REQUIRE_HEX(0x1234, event.addr);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

/* The program exits with 1 for each SIGUSR1 that it has handled, and 10 for each SIGUSR2. */
TEST(signal_is_discarded_or_replaced)
{
	const int choices[][2] = { { 0, 0 }, { SIGUSR1, 1 }, { SIGUSR2, 10 } };
	for (size_t i = 0; i < COUNT(choices); i++) {
		struct proc_handle *handle = debug(CC_64, "signal");
		RUN_UNTIL(handle, SIGNAL);
		REQUIRE_OK(proc_set_signal(handle, 0, 0));
		REQUIRE_OK(proc_set_signal(handle, 0, choices[i][0]));
		finish(handle, choices[i][1]);
	}
}

TEST(signal_is_given_at_a_breakpoint_and_not_reported)
{
	const int choices[][2] = { { SIGUSR2, 11 }, { 0, 1 } };
	for (size_t i = 0; i < COUNT(choices); i++) {
		struct proc_handle *handle = debug(CC_64, "signal");
		break_at(handle, "a.out", "stepped");
		RUN_UNTIL(handle, SIGNAL);
		RUN_UNTIL(handle, BREAKPOINT);
		REQUIRE_OK(proc_set_signal(handle, 0, SIGTERM));
		REQUIRE_OK(proc_set_signal(handle, 0, choices[i][0]));
		finish(handle, choices[i][1]);
	}
}

/* The handler adds to the exit code what a queued signal's value has above 77. */
TEST_BOTH(chosen_siginfo_reaches_the_handler)
{
	struct proc_handle *handle = debug(cc, "signal");
	break_at(handle, "a.out", "stepped");
	siginfo_t info;
	memcpy(&info, RUN_UNTIL(handle, SIGNAL).siginfo, sizeof(info));
	info.si_value.sival_int = 77 + 20;
	REQUIRE_OK(proc_set_siginfo(handle, 0, &info));

	RUN_UNTIL(handle, BREAKPOINT);
	info.si_value.sival_int = 77 + 100;
	REQUIRE_OK(proc_set_siginfo(handle, 0, &info));
	REQUIRE_OK(proc_set_signal(handle, 0, SIGUSR1));
	finish(handle, 1 + 20 + 1 + 100);
}

TEST(chosen_signal_that_is_never_delivered_hides_no_other)
{
	struct proc_handle *handle = debug(CC_64, "sigwait");
	uint64_t addr = break_at(handle, "a.out", "stepped");
	RUN_UNTIL(handle, BREAKPOINT);
	REQUIRE_OK(proc_bkptdel(handle, addr, 0));
	REQUIRE_OK(proc_set_signal(handle, 0, SIGUSR1));
	REQUIRE_HEX(SI_QUEUE, RUN_UNTIL(handle, SIGNAL).signal_code);
	finish(handle, 0);
}

/* The first thread is resumed while all are being stopped, and so does not get to run. */
TEST(signal_that_has_been_resumed_is_not_replaced)
{
	struct proc_handle *handle = debug(CC_64, "raisers");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	break_at(handle, "a.out", "stepped");
	pid_t raisers[] = { RUN_UNTIL(handle, BREAKPOINT).tid, EXPECT(handle, BREAKPOINT).tid };
	resume(handle, 0, 0);
	pid_t first = EXPECT(handle, SIGNAL).tid;
	ATF_REQUIRE(first == raisers[0] || first == raisers[1]);
	ATF_REQUIRE(is_readable(proc_event_fd(handle), -1));

	REQUIRE_OK(proc_stop(handle));
	await_states(proc_getpid(handle), "t");
	resume(handle, first, PROC_RESUME_ALONE);
	EXPECT(handle, SIGNAL);
	EXPECT(handle, STOP);
	REQUIRE_OK(proc_set_signal(handle, first, SIGUSR2));
	finish(handle, 1 + 1 + 10);
}

TEST(chosen_signal_survives_a_detach)
{
	struct proc_handle *handle = debug(CC_64, "reader");
	pid_t pid = proc_getpid(handle);
	REQUIRE_OK(proc_set_signal(handle, 0, SIGTERM));
	proc_free(handle);
	int status;
	REQUIRE_HEX(pid, waitpid(pid, &status, 0));
	REQUIRE_HEX(SIGTERM, status);
}

TEST(job_control_stop_is_the_clients_if_it_chooses)
{
	struct proc_handle *handle = debug(CC_64, "walk");
	break_at(handle, "a.out", "walk");
	kill(proc_getpid(handle), SIGSTOP);
	REQUIRE_HEX(SIGSTOP, RUN_UNTIL(handle, SIGNAL).signal);
	resume(handle, 0, 0);
	struct proc_event event = { .size = sizeof(event) };
	REQUIRE_HEX(0, proc_wait_event(handle, 100, &event));

	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_JOB_CONTROL));
	while ((event = next_event(handle)).kind != PROC_EVENT_BREAKPOINT) /* if it stopped late */
		resume(handle, 0, 0);
	kill(event.pid, SIGCONT);
	resume(handle, 0, PROC_RESUME_STEP);
	EXPECT(handle, STEP);
	RUN_UNTIL(handle, SIGNAL);
	REQUIRE_OK(proc_set_signal(handle, 0, SIGSTOP));
	REQUIRE_HEX(SIGSTOP, RUN_UNTIL(handle, JOB_STOP).signal);
	resume(handle, 0, PROC_RESUME_STEP);
	EXPECT(handle, STEP);
	finish(handle, 0);
}

TEST(psetrun_honours_its_signal_and_flags)
{
	const int choices[][3] = { { 0, 0, 1 }, { 0, PRCSIG, 0 }, { SIGUSR2, 0, 10 } };
	for (size_t i = 0; i < COUNT(choices); i++) {
		struct proc_handle *P = debug(CC_64, "signal");
		REQUIRE_OK(Psetrun(P, 0, PRSTEP));
		REQUIRE_HEX(PS_STOP, proc_wstatus(P));
		REQUIRE_HEX(FLTTRACE, proc_getlwpstatus(P)->pr_what);
		run_to(P, PR_SIGNALLED, SIGUSR1);
		REQUIRE_OK(Psetrun(P, choices[i][0], choices[i][1]));
		REQUIRE_HEX(PS_UNDEAD, proc_wstatus(P));
		REQUIRE_HEX(W_EXITCODE(choices[i][2], 0), proc_getwstat(P));
		proc_free(P);
	}
}

TEST_BOTH(threads_start_and_exit)
{
	struct proc_handle *handle = debug(cc, "threads");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREADS));
	break_at(handle, "a.out", "stepped");
	for (unsigned i = 0; i < 3; i++) {
		struct proc_event start = RUN_UNTIL(handle, THREAD_START);
		REQUIRE_HEX(start.pid, strtol(status_field(start.tid, "Tgid"), NULL, 10));
		ATF_REQUIRE(start.tid != start.pid);
		REQUIRE_HEX(start.tid, RUN_UNTIL(handle, BREAKPOINT).tid);
		REQUIRE_HEX(start.tid, RUN_UNTIL(handle, THREAD_EXIT).tid);
		REQUIRE_COUNT(i + 1, read_variable(handle, "calls"));
	}
	finish(handle, 7);
}

TEST(target_is_killed_while_a_thread_exits)
{
	struct proc_handle *handle = debug(CC_64, "threads");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREADS));
	RUN_UNTIL(handle, THREAD_START);
	RUN_UNTIL(handle, THREAD_EXIT);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
	require_no_children();
}

static bool has_plugin(struct proc_handle *handle)
{
	GElf_Sym symbol;
	return proc_name2sym(handle, "libplugin.so", "plugin", &symbol, NULL) == 0;
}

TEST_BOTH(loader_reports_each_change)
{
	build_plugin(cc, "plugin", 1);
	struct proc_handle *handle = debug(cc, "plugin");
	break_at(handle, "a.out", "main");
	RUN_UNTIL(handle, BREAKPOINT);
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_LOADER));
	REQUIRE_HEX(RD_ADD, RUN_UNTIL(handle, LOADER).loader_state);
	struct proc_event event = RUN_UNTIL(handle, LOADER);
	ATF_REQUIRE(event.loader_state == RD_CONSISTENT && has_plugin(handle));

	/* A client with a breakpoint on the hook gets both events. */
	REQUIRE_HEX(event.pc, break_at(handle, PROC_THE_LOADER, "_dl_debug_state"));
	RUN_UNTIL(handle, BREAKPOINT);
	REQUIRE_HEX(RD_DELETE, RUN_UNTIL(handle, LOADER).loader_state);
	RUN_UNTIL(handle, BREAKPOINT);
	REQUIRE_OK(proc_bkptdel(handle, event.pc, 0));
	REQUIRE_HEX(RD_CONSISTENT, RUN_UNTIL(handle, LOADER).loader_state);
	ATF_REQUIRE(!has_plugin(handle));
	REQUIRE_OK(proc_set_stops(handle, 0));
	finish(handle, 0);
}

TEST(loader_events_go_on_after_an_exec)
{
	struct proc_handle *handle = debug(CC_64, "exec");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_LOADER));
	for (int program = 0; program < 2; program++) {
		REQUIRE_HEX(RD_ADD, RUN_UNTIL(handle, LOADER).loader_state);
		REQUIRE_HEX(RD_CONSISTENT, RUN_UNTIL(handle, LOADER).loader_state);
		if (program == 0)
			ATF_REQUIRE(RUN_UNTIL(handle, EXEC).syscall.new_image);
	}
	finish(handle, 0);
}

TEST_BOTH(only_the_chosen_calls_stop)
{
	struct proc_handle *handle = debug(cc, "calls");
	const char *const names[] = { "umask", "getppid" };
	REQUIRE_OK(proc_choose_syscalls(handle, names, COUNT(names)));
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_SYSENTRY | PROC_STOP_SYSEXIT));
	for (int i = 0; i < 2; i++) {
		ATF_REQUIRE_STREQ("getppid", RUN_UNTIL(handle, SYSENTRY).syscall_name);
		REQUIRE_HEX(getpid(), RUN_UNTIL(handle, SYSEXIT).syscall.result);
		REQUIRE_HEX(027, RUN_UNTIL(handle, SYSENTRY).syscall.args[0]);
		ATF_REQUIRE_STREQ("umask", RUN_UNTIL(handle, SYSEXIT).syscall_name);
	}
	REQUIRE_OK(proc_choose_syscalls(handle, NULL, 0));
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_SYSENTRY));
	RUN_UNTIL(handle, SYSENTRY);
	ATF_REQUIRE_STREQ("getpgid", RUN_UNTIL(handle, SYSENTRY).syscall_name);
	REQUIRE_OK(proc_choose_syscalls(handle, names, 0));
	finish(handle, 0);
}
