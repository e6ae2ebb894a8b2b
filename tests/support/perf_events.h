/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's own records of a process's mmaps, forks, execs and exits, and of its children's. */
#ifndef TESTS_PERF_EVENTS_H
#define TESTS_PERF_EVENTS_H

#include <libproc_ext.h>
#include <linux/perf_event.h>

#include "support/commands.h"

#define MAX_PERF_RINGS 1024

#define WITH_BUILD_IDS 0x01
#define WITH_DATA      0x02

struct perf_events {
	struct perf_event_attr attr;
	struct perf_event_mmap_page *rings[MAX_PERF_RINGS]; /* one for each processor */
	size_t ring_count;
};

/* `flags` are WITH_*. Times are those of monotonic_time(). */
void perf_events_open(struct perf_events *events, pid_t pid, unsigned flags);

/* Visits the new records ring by ring, and so not in order of time. Each lasts for its visit. */
void perf_events_drain(struct perf_events *events,
		       void (*visit)(void *arg, const struct perf_event_header *record), void *arg);

/* Adds the new records to a recording. */
void perf_events_feed(struct perf_events *events, struct proc_recording *recording);

uint64_t monotonic_time(void);

#endif
