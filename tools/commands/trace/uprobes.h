/* SPDX-License-Identifier: BSD-2-Clause */
/* Counts hits with kernel uprobes, which do not stop the target, wherever the count is the same. */
#ifndef TOOLS_COMMANDS_TRACE_UPROBES_H
#define TOOLS_COMMANDS_TRACE_UPROBES_H

#include "commands/trace/probe_points.h"

/* To add or remove a uprobe, the kernel visits every process that maps the file. */
#define MAX_UPROBES_AT_ONCE 256

bool uprobes_can_count(const struct probe_points *points, const struct probe_point *point);

/* Gives a uprobe to each unarmed point of a module that can use one, unless there are too many. */
void uprobes_add(struct probe_points *points, struct module *module);

/* Moves the count of a point's uprobe, if it has one, to the point's probes. */
void uprobes_collect(struct probe_point *point);

/* Collects the counts of a module's uprobes, and removes them. */
void uprobes_remove(struct module *module);

#endif
