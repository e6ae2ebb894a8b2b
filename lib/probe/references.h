/* SPDX-License-Identifier: BSD-2-Clause */
/* The sites of a probe as one module sees them: what its references to a name bind to. */
#ifndef PROBE_REFERENCES_H
#define PROBE_REFERENCES_H

#include "probe/candidates.h"
#include "probe/probe.h"

/* Returns whether `from` refers to a matching name at all, or a negative errno. */
int find_references(struct hits *hits, const struct probe *probe, struct module *from);

#endif
