/* SPDX-License-Identifier: BSD-2-Clause */
/* Resolves a probe `from` a module: finds the functions that the module's references bind to. */
#ifndef PROBE_REFERENCES_H
#define PROBE_REFERENCES_H

#include "probe/candidates.h"
#include "probe/probe.h"

/* Returns whether `from` refers to a matching name at all, or a negative errno. */
int find_references(struct candidates *candidates, const struct probe *probe, struct module *from);

#endif
