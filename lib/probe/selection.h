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

/*
 * Visits the selected modules that have an object. One damaged or rewritten file does not hide the
 * others, so its failure is only logged, unless it is the one module that was asked for.
 */
typedef int module_searcher(void *arg, struct module *module);
int selection_each(const struct selection *selection, const struct view *view,
		   module_searcher *search, void *arg);

/* Names what is selected, for a message. */
const char *selection_label(const struct selection *selection);

#endif
