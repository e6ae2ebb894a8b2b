/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The entry to this folder: turns a probe's text into sites. probe.h parses the text, selection.h
 * picks the modules, find.h or references.h collects candidates, ifunc.h resolves indirect
 * functions, and site.h describes each result.
 *
 * All sites are found within one view before the first is visited. No lock is held during a visit.
 */
#ifndef PROBE_RESOLVE_H
#define PROBE_RESOLVE_H

#include "space/space.h"

struct resolve_request {
	const char *probe;
	const char *from;	   /* or NULL */
	const struct module *only; /* or NULL */
	bool no_prefix;		   /* `libz` does not match libzstd */
	proc_site_f *visit;
	void *arg;
};

/* The visitor's last result is stored apart, as it may be negative without being an error. */
int resolve(struct space *space, const struct resolve_request *request, int *visitor_result);

#endif
