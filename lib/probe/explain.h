/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Explains why a probe matched nothing. Each call sets the error message and returns the error.
 * Suggesting similar names takes a pass over all symbols, so that is skipped when the search was
 * confined to `only` one object.
 */
#ifndef PROBE_EXPLAIN_H
#define PROBE_EXPLAIN_H

#include "probe/probe.h"
#include "probe/selection.h"

/* Returns -ENXIO. */
int explain_no_module(const struct layout *layout, const char *name, bool suggest);

/* Returns -ENOENT, unless memory or descriptors run out. */
int explain_no_site(const struct view *view, const struct probe *probe,
		    const struct selection *selection);

#endif
