/* SPDX-License-Identifier: BSD-2-Clause */
/* The trace's output: each event as it comes, or counts at the end. */
#ifndef TOOLS_COMMANDS_TRACE_REPORT_H
#define TOOLS_COMMANDS_TRACE_REPORT_H

#include "commands/trace/count_table.h"
#include "commands/trace/probes.h"
#include "common/frame.h"

struct event {
	struct probe *probe;
	pid_t tid;
	const uint64_t *values; /* the arguments, or the one result */
	size_t count;
	unsigned unknown; /* a bit for each argument that could not be read */
};

struct report {
	struct output out;
	struct frame_printer printer;
	bool counts;
	bool stacks;
	bool folded;
	size_t max_args; /* of a function or a system call */

	struct proc_addr *frames;
	struct count_table table;
};

void report_deinit(struct report *report);

/* Whether an event adds 1 to its probe's count, and nothing else of it matters. */
static inline bool report_only_counts(const struct report *report)
{
	return report->counts && !report->stacks;
}

/* The event's thread must be stopped. */
void report_event(struct report *report, const struct event *event);

/* Prints the counts, if any were asked for. */
void report_summary(struct report *report, const struct probes *probes);

#endif
