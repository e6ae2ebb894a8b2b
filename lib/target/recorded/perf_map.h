/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finding the perf map of a recorded process. While that runs, its map is found as a live one is.
 * Afterwards only the host's /tmp is left, where another owner of the pid may have written it.
 */
#ifndef TARGET_RECORDED_PERF_MAP_H
#define TARGET_RECORDED_PERF_MAP_H

#include "target/recorded/history.h"

/* As target_open_perf_map(), for a process that is in `state`. */
int recorded_perf_map_open(struct history *history, const struct task_state *state,
			   struct perf_map_search *search);

#endif
