/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A group of kernel uprobes in one file, each of which counts the hits of one process's threads.
 *
 * This is a BPF link and no perf event. An event counts one thread, costs a descriptor and a slow
 * teardown for each site, and cannot be inherited: the kernel would look for the file's name in the
 * memory of the target, and fail its clone().
 */
#ifndef TOOLS_COMMANDS_TRACE_COUNTERS_H
#define TOOLS_COMMANDS_TRACE_COUNTERS_H

#include "common/tool.h"

struct counters {
	uint64_t *values; /* one for each site; the kernel adds to them atomically */
	size_t count;
	int link;
	struct counters *next;
};

/* Whether this kernel counts rightly. It may still refuse this user. */
bool counters_supported(void);

/* Returns NULL with errno on failure: COUNTERS_REFUSED if the fault lies with an instruction. */
struct counters *counters_create(pid_t pid, const char *path, const uint64_t *file_offsets,
				 size_t count);
void counters_destroy(struct counters *counters);

#define COUNTERS_REFUSED 524 /* the kernel's own ENOTSUPP */

#endif
