/* SPDX-License-Identifier: BSD-2-Clause */
/* Describes hits as clients see them, and works out only once what holds for a whole module. */
#ifndef PROBE_SITE_H
#define PROBE_SITE_H

#include <limits.h>

#include "probe/candidates.h"
#include "space/space.h"

/* Set the first two, and the rest to zero. */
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
int site_make(struct site_maker *maker, const struct hit *hit, struct proc_site *site);

#endif
