/* SPDX-License-Identifier: BSD-2-Clause */
/* The mode in which an event stops only its own thread. */
#include <poll.h>
#include <sched.h>

#include "control/debugging.h"

TEST(other_threads_run_on_while_one_is_stopped)
{
	struct proc_handle *handle = debug(CC_64, "spinner");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	break_at(handle, "a.out", "stepped");
	struct proc_event event = RUN_UNTIL(handle, BREAKPOINT);
	for (unsigned spins = read_variable(handle, "spins");
	     read_variable(handle, "spins") == spins;)
		sched_yield();

	pid_t tids[2];
	struct proc_regs regs;
	REQUIRE_COUNT(2, proc_threads(handle, tids, 2));
	pid_t spinner = tids[tids[0] == event.tid];
	REQUIRE_FAILS(proc_get_regs(handle, spinner, &regs), -1, EBUSY, "not stopped");

	REQUIRE_OK(proc_stop(handle));
	EXPECT(handle, STOP);
	await_states(event.pid, "t");
	REQUIRE_OK(proc_get_regs(handle, spinner, &regs));
	finish(handle, 0);
}

TEST_BOTH(hits_are_exact_when_only_their_threads_stop)
{
	struct proc_handle *handle = debug(cc, "crowd");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	break_on_calls(handle);
	for (int hit = 0; hit < CROWD_HITS; hit++)
		RUN_UNTIL(handle, BREAKPOINT);
	finish(handle, 0);
}

/* The client keeps every thread that has an event, until it has all four. */
TEST(stopped_threads_are_resumed_one_by_one)
{
	struct proc_handle *handle = debug(CC_64, "crowd");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	break_on_calls(handle);
	resume(handle, 0, 0);
	struct proc_event held[4];
	for (size_t hit = 0; hit < CROWD_HITS; hit += COUNT(held)) {
		for (size_t i = 0; i < COUNT(held); i++)
			held[i] = EXPECT(handle, BREAKPOINT);
		REQUIRE_COUNT(hit, read_variable(handle, "calls"));
		for (size_t i = 0; i < COUNT(held); i++) {
			struct proc_regs regs;
			REQUIRE_OK(proc_get_regs(handle, held[i].tid, &regs));
			REQUIRE_HEX(held[i].pc, regs.pc);
			resume(handle, held[i].tid, PROC_RESUME_ALONE);
		}
	}
	REQUIRE_HEX(0, EXPECT(handle, EXIT).status);
	proc_free(handle);
}

/* That includes the first event, which stops the whole process. */
TEST(each_event_may_be_resumed_alone)
{
	struct proc_handle *handle = debug(CC_64, "crowd");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	break_on_calls(handle);
	for (int hit = 0; hit < CROWD_HITS; hit++) {
		resume(handle, 0, PROC_RESUME_ALONE);
		EXPECT(handle, BREAKPOINT);
	}
	finish(handle, 0);
}

static unsigned long wakeups_of(pid_t tid)
{
	return strtoul(status_field(tid, "voluntary_ctxt_switches"), NULL, 10);
}

static int break_on_site(void *arg, const GElf_Sym *symbol, const char *name)
{
	unsigned long saved;
	if (strncmp(name, "site_", strlen("site_")) == 0)
		REQUIRE_OK(proc_bkptset(arg, symbol->st_value, &saved));
	return 0;
}

static pid_t other_thread(struct proc_handle *handle)
{
	pid_t tids[2];
	REQUIRE_COUNT(2, proc_threads(handle, tids, 2));
	return tids[tids[0] == proc_getpid(handle)];
}

/* The watchpoint never fires, but leaves no instruction that touches memory to the emulator. */
TEST_BOTH(no_instruction_under_a_breakpoint_wakes_another_thread)
{
	build(cc, "instructions");
	const char *untraced = sh("echo | ./instructions | tail -1");
	struct target target = start("./instructions with-sleeper");
	struct proc_handle *handle = attach(target.pid, 0);
	pid_t sleeper = other_thread(handle);
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	REQUIRE_OK(proc_set_watchpoint(handle, addr_of(handle, "a.out", "calls"), 1,
				       PROC_WATCH_WRITE));
	REQUIRE_OK(proc_iter_symbyaddr(handle, "a.out", PR_SYMTAB, BIND_ANY | TYPE_ANY,
				       break_on_site, handle));
	nudge(&target);

	RUN_UNTIL(handle, BREAKPOINT);
	while (status_field(sleeper, "State")[0] != 'S')
		sched_yield();
	unsigned long wakeups = wakeups_of(sleeper);
	for (unsigned long hit = 1; hit < strtoul(untraced, NULL, 10); hit++)
		RUN_UNTIL(handle, BREAKPOINT);
	ATF_REQUIRE(wakeups_of(sleeper) <= wakeups + 1); /* it may have been just falling asleep */

	finish(handle, 0);
	ATF_REQUIRE_STREQ(untraced, target_line(&target));
	target_stop(&target);
}

static struct proc_handle *set_going(struct target *target, const char *command,
				     const char *function)
{
	*target = start(command);
	struct proc_handle *handle = attach(target->pid, 0);
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	break_at(handle, "a.out", function);
	nudge(target);
	return handle;
}

TEST_BOTH(system_call_under_a_breakpoint_sleeps_in_its_own_place)
{
	build(cc, "waits");
	struct target target;
	struct proc_handle *handle = set_going(&target, "./waits pingpong", "enter_kernel");
	struct tally tally = run_to_end(handle);
	ATF_REQUIRE(tally.status == 0 && tally.hits == 400);
	proc_free(handle);
	target_stop(&target);
}

TEST_BOTH(fault_under_a_breakpoint_names_the_instructions_own_address)
{
	struct proc_handle *handle = debug(cc, "illegal");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	uint64_t addr = break_at(handle, "a.out", "illegal");
	RUN_UNTIL(handle, BREAKPOINT);
	struct proc_event event = RUN_UNTIL(handle, SIGNAL);
	ATF_REQUIRE(event.signal == SIGILL && event.pc == addr && event.addr == addr);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(instruction_that_is_changed_under_its_breakpoint_runs_as_changed)
{
	struct proc_handle *handle = debug(CC_64, "walk");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	uint64_t addr = break_at(handle, "a.out", "main");
	static const unsigned char code[] = { 0x66, 0xb8, 42, 0, 0xc3 }; /* mov $42, %ax; ret */
	REQUIRE_HEX(sizeof(code), proc_write(handle, code, sizeof(code), addr));
	RUN_UNTIL(handle, BREAKPOINT);
	finish(handle, 42);
}

TEST(stopped_thread_may_be_ended_by_anothers_exec)
{
	struct proc_handle *handle = debug(CC_64, "thread-exec");
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	break_at(handle, "a.out", "stepped");
	RUN_UNTIL(handle, BREAKPOINT);
	REQUIRE_OK(proc_set_stops(handle, 0));
	write_variable(handle, "go", 1);
	REQUIRE_HEX(1, poll(&(struct pollfd){ proc_event_fd(handle), POLLIN, 0 }, 1, -1));
	REQUIRE_HEX(PS_STOP, proc_wstatus(handle));
	EXPECT(handle, EXEC);
	finish(handle, 0);
}
