/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Gives each point to an engine: a uprobe where the kernel writes the same records, and else a
 * breakpoint. Failures become warnings of a loss.
 */
#ifndef TRACE_ARMING_H
#define TRACE_ARMING_H

#include "trace/points.h"

/* A record's `where` is its point's address, with the tag of a uprobe in the top byte. */
#define TAG_SHIFT 56

/* Brings the engines up to date with the points' plans, and raises the semaphores. */
void arm_points(struct trace_process *process);

/* The same for one point, while a thread is held on its way there. */
void arm_point(struct trace_process *process, struct point *point);

/* Deletes a point's breakpoint if nothing needs it. */
void disarm_if_unused(struct trace_process *process, struct point *point);

/* For a module whose code is gone, or whose process has been let go. */
void disarm_unmapped(struct trace_process *process, struct probed_module *probed);

bool has_uprobes(const struct trace_process *process);

/* Counts a breakpoint's hit. Now and then, it stops the process to make uprobes of the busiest. */
void arm_note_hit(struct trace_process *process, struct point *point);

/* Moves points between the engines. No thread may be running, or it would get past unseen. */
void arm_while_stopped(struct trace_process *process);

#endif
