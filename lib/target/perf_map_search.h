/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The state of the search for a process's perf map, /tmp/perf-PID.map. A search takes several
 * system calls, and most processes have no map. So for a second after one has failed, a single
 * stat() of the path stands for it. All zeroes is a search that has not begun. The owner locks.
 */
#ifndef TARGET_PERF_MAP_SEARCH_H
#define TARGET_PERF_MAP_SEARCH_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/clock.h"

#define PERF_MAP_PREFIX "perf-"

struct perf_map_search {
	char path[32];		    /* as the process knows it; "" until the first search */
	struct stat seen;	    /* at that path, just before the last search; or all zeroes */
	bool can_stat;		    /* the path means the same to stat() as to the process */
	_Atomic uint64_t failed_at; /* or 0 */
};

/* Whether a search has failed within the last second. This needs no lock. */
static inline bool perf_map_search_failed_lately(const struct perf_map_search *search)
{
	uint64_t failed_at = search->failed_at;
	return failed_at != 0 && clock_now() < failed_at + NANOSECONDS;
}

/* Forgets that a search has failed. */
static inline void perf_map_search_reset(struct perf_map_search *search)
{
	search->failed_at = 0;
}

#endif
