/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The functions whose raw names derive from a source name: mangled ones, and those with a
 * compiler's suffix. The index by name cannot find them from that name, so a facet lists them. In
 * a C library the list is nearly empty.
 */
#ifndef PROBE_DERIVED_H
#define PROBE_DERIVED_H

#include "object/object.h"
#include "probe/pattern.h"

/* Visits the symbols that bear a matching name, perhaps more than once. */
int derived_each(struct object_file *object, const struct pattern *pattern, symbol_visitor *visit,
		 void *arg);

#endif
