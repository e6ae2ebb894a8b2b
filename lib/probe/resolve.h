/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * From a probe's text to its sites. All are found, within one view, before the first is visited,
 * and no lock is held during a visit.
 */
#ifndef PROBE_RESOLVE_H
#define PROBE_RESOLVE_H

#include "space/space.h"

struct request {
	const char *probe;
	const char *from;	   /* or NULL */
	const struct module *only; /* or NULL */
	bool no_prefix;		   /* the mere start of a name means no module */
	proc_site_f *visit;
	void *arg;
};

/* `*verdict` is the visitor's last result, which may be negative without being an error. */
int resolve(struct space *space, const struct request *request, int *verdict);

#endif
