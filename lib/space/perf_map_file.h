/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding a process's perf map. /tmp is anyone's to write, so a file must earn our trust. */
#ifndef SPACE_PERF_MAP_FILE_H
#define SPACE_PERF_MAP_FILE_H

#include "space/process.h"

#define PERF_MAP_PATH_SIZE 32

/*
 * Returns a descriptor, and writes the path in the process's root; -ENOENT if there is none to use.
 */
int perf_map_open(const struct process *process, char path[PERF_MAP_PATH_SIZE]);

#endif
