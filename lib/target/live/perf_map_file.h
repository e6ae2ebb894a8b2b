/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding a process's perf map. /tmp is anyone's to write, so a file must earn our trust. */
#ifndef TARGET_LIVE_PERF_MAP_FILE_H
#define TARGET_LIVE_PERF_MAP_FILE_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "target/live/process.h"

#define PERF_MAP_PREFIX "perf-"

/*
 * A search takes a dozen system calls, and most processes have no map. So for a second after one
 * has failed, a single stat() of the path stands for it. All zeroes is none; the owner locks.
 */
struct perf_map_search {
	char path[32];		    /* as the process knows it; "" until the first search */
	struct stat seen;	    /* there, just before the last one; or all zeroes */
	bool can_stat;		    /* the path means the same to stat() as to the process */
	_Atomic uint64_t failed_at; /* or 0 */
};

/* Returns a descriptor for the file at `search->path`, -ENOENT, or a shortage. */
int perf_map_open(const struct process *process, struct perf_map_search *search);

/* Whether a search has failed within the last second. This needs no lock. */
bool perf_map_was_just_sought(const struct perf_map_search *search);

/* Forgets that a search has failed. */
void perf_map_search_anew(struct perf_map_search *search);

#endif
