/* SPDX-License-Identifier: BSD-2-Clause */
/* A record with the names that are looked up for it, and the parts that a line and a row share. */
#ifndef TOOLS_COMMANDS_TRACE_EVENT_H
#define TOOLS_COMMANDS_TRACE_EVENT_H

#include "commands/trace/event_types.h"
#include "commands/trace/settings.h"

struct event {
	const struct settings *settings;
	const struct proc_record *record;
	struct event_type *type; /* NULL for a crash */

	size_t value_count;	   /* that are shown */
	struct proc_location data; /* the variable that the first argument points into, if named */
	struct proc_location *locations; /* of the stack's frames */
	size_t depth;
};

void event_init(struct event *event, const struct settings *settings,
		const struct proc_record *record, struct event_type *type);
void event_deinit(struct event *event);

/* Prints the arguments: " (A, B)" as text, or as JSON their `values` and with -a auto `names`. */
void event_print_values(const struct event *event, struct output *out);

/* Prints the JSON member `args`, the arguments' bits. */
void event_print_bits(const struct event *event, struct output *out);

/* Prints the variable's name as text, if there is one, or as the JSON member `data`. */
void event_print_data(const struct event *event, struct output *out);

/* Prints the stack, as frame_print_stack() does. */
void event_print_stack(const struct event *event, struct output *out);

#endif
