/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding a process's perf map. /tmp is anyone's to write, so a file must earn our trust. */
#ifndef TARGET_LIVE_PERF_MAP_FILE_H
#define TARGET_LIVE_PERF_MAP_FILE_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "target/live/process.h"
#include "target/perf_map_search.h"

/* Returns a descriptor for the file at `search->path`, -ENOENT, or a shortage. */
int perf_map_open(const struct process *process, struct perf_map_search *search);

#endif
