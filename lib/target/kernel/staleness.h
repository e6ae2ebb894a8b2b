/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Noticing that a module or a BPF program has come or gone. Any thread may ask, without a lock.
 *
 * The kernel soon gives a freed address to other code, so a lookup that hits such code first asks
 * whether it is still there, which takes a system call or three. A lookup that misses asks whether
 * anything is new. Either may lead to a new snapshot, but reading kallsyms takes tens of
 * milliseconds, so those get a fixed share of the time. Meanwhile what has gone has no name.
 */
#ifndef TARGET_KERNEL_STALENESS_H
#define TARGET_KERNEL_STALENESS_H

#include <stdatomic.h>

#include "target/changes.h"
#include "target/kernel/listing.h"

/* What outlasts the snapshots. All zeroes is a start. */
struct reread_budget {
	_Atomic uint64_t cost;	     /* of the last snapshot, in nanoseconds */
	_Atomic uint64_t paid_until; /* on clock_now() */
};

/* Accounts for a snapshot that took this much processor time, also for one that failed. */
void reread_budget_spend(struct reread_budget *budget, uint64_t cost);

int kernel_checks_create(const struct kernel_listing *listing, struct scan_checks **checks);

/* As target_may_have_changed() and target_has_unloaded(). */
bool kernel_may_have_changed(const struct root *root, const struct reread_budget *budget,
			     struct scan_checks *checks, const struct miss *miss,
			     struct misses *misses);
bool kernel_has_unloaded(const struct root *root, struct scan_checks *checks, uint64_t addr,
			 struct misses *misses);

#endif
