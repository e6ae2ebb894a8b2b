/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state of `proctool trace`, which has one thread.
 *
 * command.c reads the command line into requests, and session.c runs the target. install.c resolves
 * the requests in each object as it is loaded, and adds probe points (probe_points.h). stops.c
 * handles each stop of the target and passes events to report.c. diagnostics.c warns of requests
 * that match nothing, or only in part.
 */
#ifndef TOOLS_COMMANDS_TRACE_TRACER_H
#define TOOLS_COMMANDS_TRACE_TRACER_H

#include "commands/trace/prefix.h"
#include "commands/trace/report.h"
#include "commands/trace/returns.h"
#include "commands/trace/syscalls.h"
#include "common/target.h"

/* Sites that the user must be warned about. One warning covers them all. */
struct pending_warning {
	size_t count;
	char *first; /* the first site's name, and what is wrong with it */
};

/* A PROBE of the command line. */
struct request {
	const char *text;
	struct syscall_pattern syscall;
	bool matched;
	bool excluded_some;		      /* some object did not match its MODULE field */
	const struct proc_object *full_match; /* or NULL; not a match by prefix */
	struct prefix_match by_prefix;
	struct pending_warning skipped;	   /* returns that cannot be probed safely */
	struct pending_warning unresolved; /* ifuncs that were unresolved at the attach */
	bool resolved_into_variable;	   /* a variable already points to one of those */
};

struct tracer {
	struct proc_handle *handle;
	struct proc_processor processor; /* of the current program */
	struct request *requests;
	size_t request_count;
	bool wants_returns;
	bool attaching;	       /* the objects being searched were loaded before the trace began */
	bool starting_up;      /* the libraries of the current program have yet to be loaded */
	bool requests_checked; /* the requests have passed check_requests() */

	struct probes probes;
	struct probe_points points;
	struct returns returns;
	struct report report;
};

/* The functions that return an int return an exit status, and print any error themselves. */

/*
 * Traces `command`, or if that is NULL the target's pid. If a signal kills the command, this
 * process dies of the same signal.
 */
int session_run(struct tracer *tracer, struct target *target, char *const *command);

int stops_handle(struct tracer *tracer);

/* Installs the probes after the attach, the launch or an exec. */
int install_in_new_program(struct tracer *tracer);

/* Whether some request needs breakpoints or uprobes, as system calls do not. */
bool tracer_wants_sites(const struct tracer *tracer);

/* Rereads the target's objects. If that fails, it warns and returns false. */
bool tracer_refresh_objects(struct tracer *tracer);

/* Installs the probes in newly loaded objects, and forgets the unloaded ones. */
int install_in_new_objects(struct tracer *tracer);

/* Whether the request's MODULE is a plain name. False until some object has failed to match it. */
bool request_names_one_object(const struct request *request);

/* Once the libraries are loaded: fails if a request can never match, warns if one has not yet. */
int check_requests(struct tracer *tracer);

/* Warns of what was skipped, guessed or only partly searched since the last call. */
void print_pending_warnings(struct tracer *tracer);

/* At the end: fails if some request has never matched. */
int check_all_matched(const struct tracer *tracer);

#endif
