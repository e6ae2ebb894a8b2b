/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts at points without stopping the target, wherever a uprobe gives a breakpoint's count. */
#ifndef TRACE_UPROBES_H
#define TRACE_UPROBES_H

#include "trace/points.h"

/* Gives a counter to those unarmed points of a module that can have one. */
void uprobes_add(struct points *points, struct module *module);

/* Moves what a point's uprobe has counted, if it has one, to its probes. */
void uprobes_collect(struct point *point);

/* Collects, and removes the uprobes. */
void uprobes_remove(struct module *module);

#endif
