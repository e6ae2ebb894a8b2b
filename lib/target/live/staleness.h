/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether a live process may have changed since its last scan. A scan takes dozens of system
 * calls, and a profiler's lookups miss all the time. So a miss first makes a check, which takes
 * one:
 *
 * - For an address, PROCMAP_QUERY (Linux 6.11) tells whether its mapping, or the gap that it lies
 *   in, is as it was.
 * - Otherwise /proc/PID/stat gives the process's size and its count of page faults. No library is
 *   loaded without a page fault.
 *
 * Any thread may check, with no lock.
 */
#ifndef TARGET_LIVE_STALENESS_H
#define TARGET_LIVE_STALENESS_H

#include "target/changes.h"
#include "target/live/proc_file.h"

struct staleness {
	struct proc_file maps;
	struct proc_file stat;
	struct proc_file statm;
	bool clock_is_fine;		/* CLOCK_MONOTONIC resolves fractions of a microsecond */
	atomic_bool cannot_query;	/* there is no PROCMAP_QUERY */
	atomic_uint idle_rescans;	/* see may_rescan_same_size() */
	_Atomic uint64_t fastest_check; /* in nanoseconds; 0 before the first */
	_Atomic uint64_t last_page;	/* of the last MISS_MAPPING */
};

/* `process` must outlast it. */
void staleness_init(struct staleness *staleness, const struct process *process);
void staleness_deinit(struct staleness *staleness);

/* What is known of a process just before a scan. */
struct baseline {
	uint64_t time;
	uint64_t size;
	uint64_t faults;
	uint64_t data_size; /* of its private, writable memory */
};

struct baseline staleness_before_scan(const struct staleness *staleness);

/* Gives the notes that the checks below need, as snapshot_finish() does. */
int staleness_after_scan(struct staleness *staleness, const struct baseline *baseline,
			 const struct mappings *mappings, bool modules_changed,
			 struct scan_checks **checks);

/* target_may_have_changed(), anywhere or at one address. */
bool may_be_stale(struct staleness *staleness, const struct last_scan *scan, enum miss_kind kind,
		  struct misses *misses);
bool may_be_stale_at(struct staleness *staleness, const struct last_scan *scan, uint64_t addr,
		     enum miss_kind kind, struct misses *misses);

#endif
