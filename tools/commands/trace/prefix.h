/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A module that a request has taken by a mere prefix, as `libz` takes libzstd. That holds only
 * until a module comes that has the name in full; what was placed and counted is then taken back.
 */
#ifndef TOOLS_COMMANDS_TRACE_PREFIX_H
#define TOOLS_COMMANDS_TRACE_PREFIX_H

#include "commands/trace/probes.h"

struct prefix_match {
	const struct proc_object *object; /* the latest that was taken, or NULL */
	bool told;
	struct probe **probes; /* one for each site; it holds them */
	size_t count;
	size_t capacity;
};

void prefix_match_deinit(struct prefix_match *match);

void prefix_match_take(struct prefix_match *match, const struct proc_object *object);
void prefix_match_add(struct prefix_match *match, struct probe *probe);

/* Warns of the match, if that has not been done. `text` is the request's. */
void prefix_match_tell(struct prefix_match *match, const char *text);

/* Gives it up for a better one, and releases its probes. */
void prefix_match_withdraw(struct prefix_match *match, const char *text,
			   const struct proc_object *better);

#endif
