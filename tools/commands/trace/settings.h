/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The options of `proctool trace`. command.c reads them, requests.c tells the library what to
 * record, and common/session.c runs the trace. Each record becomes an event (event.h), which
 * lines.c prints or summary.c counts.
 */
#ifndef TOOLS_COMMANDS_TRACE_SETTINGS_H
#define TOOLS_COMMANDS_TRACE_SETTINGS_H

#include "commands/trace/values.h"
#include "common/frame.h"

struct settings {
	bool counts; /* a summary takes the place of the events; the next two imply it */
	bool folded;
	bool latency;
	bool stacks;
	bool times;
	struct value_choice values;
	struct frame_printer frames; /* for --source; it has neither an output nor a handle */
};

/* Whether nothing of an event matters but its type and its elapsed time. */
static inline bool settings_count_by_type(const struct settings *settings)
{
	return settings->counts && !settings->stacks && !value_choice_decodes(&settings->values);
}

#endif
