/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/probe turns a probe into sites. A probe is text such as "libc:mall*" or "main:return"
 * (docs/probes.md). A site is one address at which a tracer would put a breakpoint for it.
 *
 * probe.h parses the text, selection.h picks the modules, find.h, references.h or lines.h collects
 * candidates, ifunc.h resolves indirect functions, offset.h moves into them, and site.h describes
 * each result.
 *
 * All state belongs to one call. All sites are found before the first is visited. No lock is held
 * during a visit, and a site lasts for its visit only.
 */
#ifndef PROBE_RESOLVE_H
#define PROBE_RESOLVE_H

#include "space/space.h"

struct resolve_request {
	const char *probe;
	const char *from;	   /* find what this object's imports bind to; or NULL */
	const struct module *only; /* search this module alone; or NULL */
	bool no_prefix;		   /* `libz` does not match libzstd */
	proc_site_f *visit;
	void *arg;
};

/* The visitor's last result is stored apart, as it may be negative without being an error. */
int resolve(struct space *space, const struct resolve_request *request, int *visitor_result);

#endif
