/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A request is a probe's text, as the client gave it. install.h resolves the requests in each
 * object. One that matches nothing may be a mistake, or may wait for a library that is not loaded
 * yet, and requests.c tells which.
 */
#ifndef TRACE_REQUESTS_H
#define TRACE_REQUESTS_H

#include <libproc_ext.h>

#include "base/vector.h"

struct trace_process;

/* Sites that the client must be warned of. One warning covers them all. */
struct noted_sites {
	size_t count;
	char *first; /* its name, and what is wrong with it */
};

struct probe_request {
	char *text;
	struct proc_probe_options options;
	enum proc_value_type types[PROC_MAX_VALUES];

	bool matched;
	bool excluded_some; /* some object did not match its MODULE field */

	/* Names of objects. `libz` takes libzstd by its prefix, until some module matches in full.
	 */
	const char *full_match;
	const char *prefix_match;
	bool prefix_has_sites;

	struct noted_sites skipped;    /* returns that cannot be probed safely */
	struct noted_sites unresolved; /* indirect functions that were unresolved at the attach */
	bool resolved_into_variable;   /* a variable already points to one of those */
	struct noted_sites untyped;    /* functions without a prototype */
};

struct requests {
	VECTOR(struct probe_request) all; /* which does not grow once the trace has started */
	bool have_passed;		  /* requests_check() */
	bool want_stacks;
};

void requests_deinit(struct requests *requests);
int requests_add(struct requests *requests, const char *text,
		 const struct proc_probe_options *options);

static inline bool request_has(const struct probe_request *request, uint64_t flag)
{
	return (request->options.flags & flag) != 0;
}

/* Whether its MODULE is a plain name. False until some object has failed to match it. */
bool request_names_one_object(const struct probe_request *request);

int request_note_site(struct noted_sites *sites, const struct proc_site *site, const char *why);

/* Once the libraries are loaded: fails if a request can never match, warns if one has not yet. */
int requests_check(struct trace_process *process);

/* Warns of what was skipped, guessed or only partly searched since the last call. */
void requests_warn(struct trace_process *process);

/* At the end. */
void requests_warn_of_unmatched(struct proc_trace *trace);

#endif
