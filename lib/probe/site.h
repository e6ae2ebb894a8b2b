/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Turns candidates into the public `struct proc_site`. The caller owns a `struct site_maker`, which
 * caches the facts of the last module.
 */
#ifndef PROBE_SITE_H
#define PROBE_SITE_H

#include <limits.h>

#include "probe/candidates.h"
#include "space/space.h"

/* Set `space` and `is_return`, and the rest to zero. */
struct site_maker {
	struct space *space;
	bool is_return;

	const struct module *module; /* of the last site */
	char path[PATH_MAX];	     /* or "" */
	bool is_go;
	char *demangled;
};

void site_maker_deinit(struct site_maker *maker);

/* The site's strings last until the next call. */
int site_make(struct site_maker *maker, const struct candidate *candidate, struct proc_site *site);

#endif
