/* SPDX-License-Identifier: BSD-2-Clause */
/* Watchpoints in the debug registers. */
#include "control/debugging.h"

#define CELL	   sizeof(unsigned)
#define STORE_HITS 1000

static struct proc_handle *debug_from_main(const char *cc, const char *scene, uint64_t *cells)
{
	struct proc_handle *handle = debug(cc, scene);
	break_at(handle, "a.out", "main");
	RUN_UNTIL(handle, BREAKPOINT);
	*cells = addr_of(handle, "a.out", "cells");
	return handle;
}

static void require_hit_in(struct proc_handle *handle, uint64_t addr, const char *function)
{
	struct proc_event event = RUN_UNTIL(handle, WATCHPOINT);
	REQUIRE_HEX(addr, event.addr);
	ATF_REQUIRE_STREQ(function, name_at(handle, event.pc));
}

TEST_BOTH(writes_and_reads_are_told_apart)
{
	uint64_t cells;
	struct proc_handle *handle = debug_from_main(cc, "cells", &cells);
	REQUIRE_OK(proc_set_watchpoint(handle, cells, CELL, PROC_WATCH_WRITE));
	require_hit_in(handle, cells, "store_cell");
	REQUIRE_COUNT(5, read_variable(handle, "cells"));
	REQUIRE_HEX(PROC_FAULT_WATCH, proc_getlwpstatus(handle)->pr_what);
	finish(handle, 0);

	handle = debug_from_main(cc, "cells", &cells);
	REQUIRE_OK(proc_set_watchpoint(handle, cells, CELL, PROC_WATCH_ACCESS));
	require_hit_in(handle, cells, "store_cell");
	require_hit_in(handle, cells, "load_cell");
	REQUIRE_OK(proc_delete_watchpoint(handle, cells, CELL, PROC_WATCH_ACCESS));
	finish(handle, 0);
}

/* It starts in the last byte of the second cell, and ends in the first of the fifth. */
TEST_BOTH(unaligned_range_is_watched_exactly)
{
	uint64_t cells;
	struct proc_handle *handle = debug_from_main(cc, "cells", &cells);
	uint64_t start = cells + 2 * CELL - 1;
	REQUIRE_OK(proc_set_watchpoint(handle, start, 2 * CELL + 2, PROC_WATCH_WRITE));
	for (unsigned cell = 1; cell <= 4; cell++) {
		REQUIRE_HEX(start, RUN_UNTIL(handle, WATCHPOINT).addr);
		unsigned values[2];
		REQUIRE_HEX(sizeof(values),
			    proc_read(handle, values, sizeof(values), cells + cell * CELL));
		ATF_REQUIRE(values[0] == cell && values[1] == 0);
	}
	finish(handle, 0);
}

TEST_BOTH(instruction_under_a_breakpoint_does_not_slip_past)
{
	uint64_t cells;
	struct proc_handle *handle = debug_from_main(cc, "cells", &cells);
	break_at(handle, "a.out", "store_cell");
	break_at(handle, "a.out", "load_cell");
	break_at(handle, "a.out", "emulated");
	REQUIRE_OK(proc_set_watchpoint(handle, cells, CELL, PROC_WATCH_ACCESS));
	RUN_UNTIL(handle, BREAKPOINT);
	require_hit_in(handle, cells, "store_cell");
	RUN_UNTIL(handle, BREAKPOINT);
	resume(handle, 0, PROC_RESUME_STEP);
	REQUIRE_HEX(cells, EXPECT(handle, WATCHPOINT).addr);
	REQUIRE_OK(proc_delete_watchpoint(handle, cells, CELL, PROC_WATCH_ACCESS));

	RUN_UNTIL(handle, BREAKPOINT);
	unsigned long sp;
	REQUIRE_OK(proc_regget(handle, REG_SP, &sp));
	REQUIRE_OK(proc_set_watchpoint(handle, sp - CELL, CELL, PROC_WATCH_WRITE));
	require_hit_in(handle, sp - CELL, "emulated");
	REQUIRE_OK(proc_delete_watchpoint(handle, sp - CELL, CELL, PROC_WATCH_WRITE));
	finish(handle, 0);
}

TEST(one_access_triggers_each_watchpoint_that_it_touches)
{
	uint64_t cells;
	struct proc_handle *handle = debug_from_main(CC_64, "cells", &cells);
	REQUIRE_OK(proc_set_watchpoint(handle, cells, 2, PROC_WATCH_WRITE));
	REQUIRE_OK(proc_set_watchpoint(handle, cells + 2, 2, PROC_WATCH_WRITE));
	struct proc_event first = RUN_UNTIL(handle, WATCHPOINT);
	struct proc_event second = RUN_UNTIL(handle, WATCHPOINT);
	ATF_REQUIRE(first.pc == second.pc && first.addr + second.addr == 2 * cells + 2);
	finish(handle, 0);
}

/* A gap among the registers must not confuse them, also when the access is made in a step. */
TEST(watchpoint_outlasts_the_deletion_of_an_older_one)
{
	uint64_t cells;
	struct proc_handle *handle = debug_from_main(CC_64, "cells", &cells);
	break_at(handle, "a.out", "store_cell");
	for (unsigned cell = 3; cell-- > 0;)
		REQUIRE_OK(
			proc_set_watchpoint(handle, cells + cell * CELL, CELL, PROC_WATCH_WRITE));
	REQUIRE_OK(proc_delete_watchpoint(handle, cells + 2 * CELL, CELL, PROC_WATCH_WRITE));
	RUN_UNTIL(handle, BREAKPOINT);
	require_hit_in(handle, cells, "store_cell");
	REQUIRE_HEX(cells + CELL, RUN_UNTIL(handle, WATCHPOINT).addr);
	finish(handle, 0);
}

/* The threads start later, and block SIGTRAP. gdb sets its watchpoints anew at each stop. */
TEST(hits_are_exact_in_later_threads)
{
	const unsigned modes[] = { 0, PROC_STOP_THREAD_ONLY };
	for (size_t i = 0; i < COUNT(modes); i++) {
		uint64_t cells;
		struct proc_handle *handle = debug_from_main(CC_64, "storers", &cells);
		REQUIRE_OK(proc_set_stops(handle, modes[i]));
		REQUIRE_OK(proc_set_watchpoint(handle, cells, CELL, PROC_WATCH_WRITE));
		for (int hit = 0; hit < STORE_HITS; hit++) {
			require_hit_in(handle, cells, "store_cell");
			if (modes[i] != 0)
				continue;
			REQUIRE_OK(proc_delete_watchpoint(handle, cells, CELL, PROC_WATCH_WRITE));
			REQUIRE_OK(proc_set_watchpoint(handle, cells, CELL, PROC_WATCH_WRITE));
		}
		finish(handle, 0);
	}
}

TEST(watchpoint_reaches_a_running_thread_and_leaves_with_the_handle)
{
	struct proc_handle *handle = debug(CC_64, "spinner");
	pid_t pid = proc_getpid(handle);
	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_THREAD_ONLY));
	break_at(handle, "a.out", "stepped");
	RUN_UNTIL(handle, BREAKPOINT);
	REQUIRE_OK(proc_set_watchpoint(handle, addr_of(handle, "a.out", "spins"), CELL,
				       PROC_WATCH_WRITE));
	pid_t spinner = EXPECT(handle, WATCHPOINT).tid;
	ATF_REQUIRE(spinner != pid);
	resume(handle, spinner, PROC_RESUME_ALONE);
	proc_free(handle);

	int status;
	REQUIRE_HEX(pid, waitpid(pid, &status, 0));
	REQUIRE_HEX(0, status);
}

/* The library's own breakpoints give their registers up, and still work. */
TEST(all_four_registers_are_the_clients_and_no_more)
{
	build_plugin(CC_64, "plugin", 1);
	uint64_t cells;
	struct proc_handle *handle = debug_from_main(CC_64, "plugin", &cells);
	REQUIRE_FAILS(proc_set_watchpoint(handle, cells, 33, PROC_WATCH_WRITE), -1, ENOSPC,
		      "debug registers");
	REQUIRE_FAILS(proc_set_watchpoint(handle, cells, 0, PROC_WATCH_WRITE), -1, EINVAL,
		      "0 bytes");
	REQUIRE_FAILS(
		proc_set_watchpoint(handle, UINT64_C(0xffffffff81000000), 8, PROC_WATCH_WRITE), -1,
		EFAULT, "no address of a process");
	for (unsigned i = 0; i < 4; i++)
		REQUIRE_OK(proc_set_watchpoint(handle, cells + 8 * i, 8, PROC_WATCH_WRITE));
	REQUIRE_FAILS(proc_set_watchpoint(handle, cells, 8, PROC_WATCH_WRITE), -1, EEXIST,
		      "already");
	REQUIRE_FAILS(proc_set_watchpoint(handle, cells + 33, 1, PROC_WATCH_WRITE), -1, ENOSPC,
		      "debug registers");
	REQUIRE_FAILS(proc_delete_watchpoint(handle, cells, 4, PROC_WATCH_WRITE), -1, ENOENT,
		      "no such watchpoint");
	REQUIRE_OK(proc_delete_watchpoint(handle, cells, 8, PROC_WATCH_WRITE));
	REQUIRE_OK(proc_set_watchpoint(handle, cells + 33, 1, PROC_WATCH_WRITE));

	REQUIRE_OK(proc_set_stops(handle, PROC_STOP_LOADER));
	REQUIRE_HEX(RD_ADD, RUN_UNTIL(handle, LOADER).loader_state);
	REQUIRE_OK(proc_set_stops(handle, 0));
	finish(handle, 0);
}
