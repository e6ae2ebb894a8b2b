/* SPDX-License-Identifier: BSD-2-Clause */
/* The modules that a probe's MODULE field matches. A selection borrows from a view. */
#ifndef PROBE_SELECTION_H
#define PROBE_SELECTION_H

#include "probe/pattern.h"
#include "space/space.h"

struct selection {
	const struct pattern *pattern;
	const struct module *named; /* the one that a plain name means; NULL for a glob, or none */
	const struct module *only;  /* or NULL */
};

/* May move the view to a newer layout, if the name is not known. `only` may be NULL. */
int selection_init(struct selection *selection, struct view *view, const struct pattern *pattern,
		   const struct module *only);

void selection_refuse_prefix(struct selection *selection);

bool selection_has(const struct selection *selection, const struct module *module);

#endif
