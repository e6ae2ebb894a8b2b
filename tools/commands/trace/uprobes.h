/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts at points without stopping the target, wherever a uprobe gives a breakpoint's count. */
#ifndef TOOLS_COMMANDS_TRACE_UPROBES_H
#define TOOLS_COMMANDS_TRACE_UPROBES_H

#include "commands/trace/probe_points.h"

/* To add or remove one, the kernel visits every process that maps the file. */
#define MAX_UPROBES_AT_ONCE 256

bool uprobes_suit(const struct points *points, const struct point *point);

/* Gives a uprobe to each unarmed point of a module that it suits, unless they are too many. */
void uprobes_add(struct points *points, struct module *module);

/* Moves what a point's uprobe has counted, if it has one, to its probes. */
void uprobes_collect(struct point *point);

/* Collects, and removes the uprobes. */
void uprobes_remove(struct module *module);

#endif
