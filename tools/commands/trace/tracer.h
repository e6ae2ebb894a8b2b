/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * proctool trace. command.c reads the command line, and session.c runs the target. At each stop,
 * stops.c hands events to the report, and has placement.c follow the loader.
 */
#ifndef TOOLS_COMMANDS_TRACE_TRACER_H
#define TOOLS_COMMANDS_TRACE_TRACER_H

#include "commands/trace/prefix.h"
#include "commands/trace/report.h"
#include "commands/trace/returns.h"
#include "commands/trace/syscalls.h"
#include "common/target.h"

/* Sites that the user has yet to be warned of. */
struct untold_sites {
	size_t count;
	char *first; /* its name, and what is wrong with it */
};

/* A PROBE of the command line. */
struct request {
	const char *text;
	struct syscall_pattern syscall;
	bool matched;
	bool excluded_some;		 /* it names a module, and so passed over an object */
	const struct proc_object *taken; /* the latest that it selected by more than a prefix */
	struct prefix_match by_prefix;
	struct untold_sites skipped;  /* unsafe returns */
	struct untold_sites unchosen; /* indirect functions with no known choice at the attach */
	bool chosen_unseen;	      /* a variable has been set to one of those */
};

struct tracer {
	struct proc_handle *handle;
	struct proc_processor processor; /* of the current program */
	struct request *requests;
	size_t request_count;
	bool wants_returns;
	bool attaching;	  /* the objects at hand were there before the trace */
	bool starting_up; /* the libraries of the current program have yet to be loaded */
	bool approved;	  /* the requests have passed review_requests() */

	struct probes probes;
	struct points points;
	struct returns returns;
	struct report report;
};

/* Those that return an int give an exit status, having complained. */

/* Traces `command`, or if that is NULL the target's pid. It may end as the command did. */
int session_run(struct tracer *tracer, struct target *target, char *const *command);

int stops_handle(struct tracer *tracer);

/* Places the probes in a program that is new to us. */
int placement_start(struct tracer *tracer);

/* Whether some request is for more than system calls. */
bool placement_wants_sites(const struct tracer *tracer);

/* Makes sure that the objects are current. If they cannot be, it warns, and returns false. */
bool placement_can_see(struct tracer *tracer);

/* Places them in the objects that have come since, and forgets those that have gone. */
int placement_update(struct tracer *tracer);

/* Whether its module is a plain name, as far as the search has shown. */
bool request_names_one_object(const struct request *request);

/* Once the libraries are loaded: refuses what can never match, and warns of what has not yet. */
int review_requests(struct tracer *tracer);

/* Tells of what was skipped, guessed or only partly searched since the last call. */
void review_doubts(struct tracer *tracer);

/* At the end: fails if some request has never matched. */
int review_outcome(const struct tracer *tracer);

#endif
