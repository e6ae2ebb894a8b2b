/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * proctool lockstat: how long threads wait for locks and hold them, by lock and caller.
 *
 *   blocks.c    waits, from the futex system call alone, so a free lock costs nothing
 *   holds.c     holds, from probes on the functions that lock and unlock
 *   threads.h   those of both that are under way
 *   rows.h      their totals; callers.h chooses the frames
 *   report.c    the tables
 */
#ifndef TOOLS_COMMANDS_LOCKSTAT_LOCKSTAT_H
#define TOOLS_COMMANDS_LOCKSTAT_LOCKSTAT_H

#include "commands/lockstat/threads.h"
#include "common/session.h"

/* Waits on futexes that belong to no known lock or condition. */
struct unknown_waits {
	uint64_t count;
	char *example; /* the code that made the first, or NULL */
};

struct lockstat {
	bool wants_blocks;
	bool wants_holds;
	unsigned max_rows; /* of each table; 0 for all */
	bool shows_stacks;

	struct session session;
	struct rows rows;
	struct lock_threads threads;
	struct unknown_waits unknown;
};

/* These add to the session's trace. They return 0, or -1 with the library's error. */
int blocks_request(struct proc_trace *trace);
int holds_request(struct proc_trace *trace);

void blocks_on_syscall(struct lockstat *lockstat, const struct proc_record *record);
void holds_on_probe(struct lockstat *lockstat, const struct proc_record *record);

void report_print(struct lockstat *lockstat);

#endif
