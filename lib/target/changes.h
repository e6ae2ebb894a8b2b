/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The question "may the target have changed since its mappings were scanned?", which a space asks
 * after a lookup has missed. A profiler misses all the time, so the answer has to be cheap.
 */
#ifndef TARGET_CHANGES_H
#define TARGET_CHANGES_H

#include "target/mapping.h"

/* What the lookup wanted, which sets how small a change must be noticed. */
enum miss_kind {
	MISS_OBJECT,  /* a library, which takes a dlopen() to come */
	MISS_MAPPING, /* any memory, which takes one mmap() */
	MISS_ANY      /* an mprotect() or a dlclose() matters too, and is worth a small scan */
};

struct miss {
	enum miss_kind kind;
	bool has_addr; /* if not, a change anywhere matters */
	uint64_t addr;
};

/* The misses of one public call so far, so that they can share a check. All zeroes is none. */
struct misses {
	uint64_t first_at;
	unsigned queries;
	bool all_checked;
};

/* What a target remembers of one scan, from snapshot_finish(). It is one block, for free(). */
struct scan_checks;

struct last_scan {
	const struct mappings *mappings;
	struct scan_checks *checks;
	bool loader_busy; /* the loader was at work, so an object may have been half mapped */
};

#endif
