/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether a miss is worth a new look at the process. A look at a small process is cheap; at one
 * with 100,000 mappings it is not, and a profiler misses all the time.
 */
#ifndef SPACE_STALENESS_H
#define SPACE_STALENESS_H

#include "space/layout.h"
#include "space/process.h"

/* Notes on a new layout what the questions below need. Its survey began at `started`. */
void staleness_note(struct layout *layout, uint64_t started);

bool may_be_stale(const struct process *process, const struct layout *layout);
bool may_be_stale_at(const struct process *process, const struct layout *layout, uint64_t addr);

#endif
