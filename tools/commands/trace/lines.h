/* SPDX-License-Identifier: BSD-2-Clause */
/* Prints each event as it comes: a line of text, with its stack below, or a JSON object. */
#ifndef TOOLS_COMMANDS_TRACE_LINES_H
#define TOOLS_COMMANDS_TRACE_LINES_H

#include "commands/trace/event.h"
#include "common/session.h"

void lines_print_event(const struct session *session, struct output *out,
		       const struct event *event);

/* Prints a PROC_RECORD_CRASH. */
void lines_print_crash(const struct session *session, struct output *out,
		       const struct event *event);

#endif
