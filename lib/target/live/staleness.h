/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Whether a miss is worth a new survey of the process. A profiler misses all the time, and a survey
 * takes a hundred system calls or more. A check takes one:
 *
 * - For an address, PROCMAP_QUERY (Linux 6.11) tells whether its mapping or its gap is as it was.
 * - Otherwise, the process's size and its count of page faults tell whether it may have changed. No
 *   library is loaded without a page fault.
 *
 * A check also answers for every call that began before it did. Any thread may check, with no lock.
 */
#ifndef TARGET_LIVE_STALENESS_H
#define TARGET_LIVE_STALENESS_H

#include "space/layout.h"
#include "target/live/kept_file.h"

struct staleness {
	struct kept_file maps;
	struct kept_file stat;
	struct kept_file statm;
	bool clock_is_fine;	    /* it tells microseconds apart */
	atomic_bool cannot_query;   /* there is no PROCMAP_QUERY */
	atomic_uint guesses;	    /* see may_guess() */
	_Atomic uint64_t quickest;  /* check so far, in nanoseconds; or 0 */
	_Atomic uint64_t last_page; /* whose mapping was asked for */
};

/* `process` must outlast it. */
void staleness_init(struct staleness *staleness, const struct process *process);
void staleness_deinit(struct staleness *staleness);

/* What is known of a process just before a survey. */
struct baseline {
	uint64_t time;
	uint64_t size;
	uint64_t faults;
	uint64_t data_size; /* of its private, writable memory */
};

struct baseline staleness_before_survey(const struct staleness *staleness);

/* Prepares a new layout for the checks below. `previous` may be NULL. */
int staleness_after_survey(struct staleness *staleness, const struct baseline *baseline,
			   const struct layout *previous, struct layout *layout);

/* What a call has missed, which sets how small a change it must notice. */
enum miss_kind {
	MISS_OBJECT,  /* a library, which takes a dlopen() to come */
	MISS_MAPPING, /* any memory, which takes one mmap() */
	MISS_ANY      /* an mprotect() or a dlclose() matters too, and is worth a small survey */
};

/* The misses of one call so far. All zeroes is none. */
struct misses {
	uint64_t first_at;
	unsigned queries;
	bool all_checked;
};

bool may_be_stale(struct staleness *staleness, const struct layout *layout, enum miss_kind kind,
		  struct misses *misses);
bool may_be_stale_at(struct staleness *staleness, const struct layout *layout, uint64_t addr,
		     enum miss_kind kind, struct misses *misses);

#endif
