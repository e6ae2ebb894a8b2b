/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Opening a process's perf map. Anyone can write to /tmp, so the file must belong to the process's
 * user or to root, and must not be older than the process.
 */
#ifndef TARGET_LIVE_PERF_MAP_FILE_H
#define TARGET_LIVE_PERF_MAP_FILE_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "target/live/process.h"
#include "target/perf_map_search.h"

/* Returns a descriptor for the file at `search->path`, -ENOENT, or a shortage. */
int perf_map_open(const struct process *process, struct perf_map_search *search);

#endif
