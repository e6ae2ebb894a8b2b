/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * An event's type is the label under which it is printed and counted: a probe of the library, or
 * the entry or the return of a system call, in whichever ABI.
 */
#ifndef TOOLS_COMMANDS_TRACE_EVENT_TYPES_H
#define TOOLS_COMMANDS_TRACE_EVENT_TYPES_H

#include "common/tool.h"

#define RETURN_SUFFIX  ":return"
#define SYSCALL_PREFIX "syscall:"

struct event_type {
	char *label;			/* such as libc.so.6`malloc:return */
	enum proc_probe_kind kind;	/* a system call has an entry and a return too */
	const struct proc_probe *probe; /* NULL for a system call */
	struct summary_row *row;	/* of the summary, if that goes by type alone; or NULL */
};

/* Start with all zeroes. */
struct event_types {
	struct event_type **by_probe; /* by the probe's index */
	size_t probe_capacity;

	void *syscalls; /* a tree, by label */
	struct recent_syscall {
		struct proc_syscall_id id;
		struct event_type *type;
	} recent[2][PROC_MAX_SYSCALLS]; /* entries and returns, by number */
};

void event_types_deinit(struct event_types *types);

/* Finds or adds the type of a probe's record, or of a system call's entry or exit. */
struct event_type *event_type_of(struct event_types *types, const struct proc_record *record);

static inline bool event_type_is_withdrawn(const struct event_type *type)
{
	return type->probe != NULL && type->probe->withdrawn;
}

#endif
