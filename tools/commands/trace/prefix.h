/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A module that a request matches only by a prefix, as `libz` matches libzstd. If a module with the
 * full name is loaded later, the prefix match's probe points and counts are dropped.
 */
#ifndef TOOLS_COMMANDS_TRACE_PREFIX_H
#define TOOLS_COMMANDS_TRACE_PREFIX_H

#include "commands/trace/probes.h"

struct prefix_match {
	const struct proc_object *object; /* the last object that matched, or NULL */
	bool warned;
	struct probe **probes; /* a reference for each site */
	size_t count;
	size_t capacity;
};

void prefix_match_deinit(struct prefix_match *match);

void prefix_match_set(struct prefix_match *match, const struct proc_object *object);
void prefix_match_add(struct prefix_match *match, struct probe *probe);

/* Warns of the match, if that has not been done. `text` is the request's. */
void prefix_match_warn(struct prefix_match *match, const char *text);

/* Drops the match in favour of the object `better`, and releases its probes. */
void prefix_match_withdraw(struct prefix_match *match, const char *text,
			   const struct proc_object *better);

#endif
