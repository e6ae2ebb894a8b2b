/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Why a probe matched nothing. Each call records a sentence and returns the error. Near names take
 * a pass over the symbols, so none are sought for a selection of `only` one object.
 */
#ifndef PROBE_EXPLAIN_H
#define PROBE_EXPLAIN_H

#include "probe/probe.h"
#include "probe/selection.h"

/* -ENXIO */
int explain_no_module(const struct layout *layout, const char *name, bool suggest);

/* -ENOENT, or a shortage. */
int explain_no_site(const struct view *view, const struct probe *probe,
		    const struct selection *selection);

#endif
