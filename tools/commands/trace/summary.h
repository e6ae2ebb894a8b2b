/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts the events for -c, --folded and --latency, and prints the result at the end. */
#ifndef TOOLS_COMMANDS_TRACE_SUMMARY_H
#define TOOLS_COMMANDS_TRACE_SUMMARY_H

#include "commands/trace/event.h"
#include "commands/trace/summary_rows.h"
#include "common/session.h"

struct summary {
	const struct settings *settings;
	struct session *session;
	struct summary_rows table;
	bool has_overflowed;
};

void summary_add(struct summary *summary, const struct proc_record *record,
		 struct event_type *type);
void summary_print(struct summary *summary);

#endif
