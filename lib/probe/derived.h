/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finds the functions whose symbol names are derived from a source name: mangled names, and those
 * with a compiler's suffix such as `.constprop.0`. The object's name index cannot find them by the
 * source name, so they are listed on first use. The object owns the list, which never changes.
 */
#ifndef PROBE_DERIVED_H
#define PROBE_DERIVED_H

#include "object/object.h"
#include "probe/pattern.h"

/* Visits the symbols whose names match. A symbol may be visited more than once. */
int derived_each(struct object_file *object, const struct pattern *pattern, symbol_visitor *visit,
		 void *arg);

#endif
