/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A group of kernel uprobes in one file. Each counts the hits of all threads of one process.
 *
 * This uses a BPF link, not perf events. A perf event counts one thread, needs a descriptor and a
 * slow teardown for each site, and cannot be inherited by new threads: the kernel would read the
 * file's name from the target's memory, and fail its clone().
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

/* Whether this kernel counts correctly. It may still deny this user permission. */
bool counters_supported(void);

/* Returns NULL with errno on failure: COUNTERS_REFUSED if the fault lies with an instruction. */
struct counters *counters_create(pid_t pid, const char *path, const uint64_t *file_offsets,
				 size_t count);
void counters_destroy(struct counters *counters);

#define COUNTERS_REFUSED 524 /* the kernel's own ENOTSUPP */

#endif
