/* SPDX-License-Identifier: BSD-2-Clause */
/* Short forms of the calls on a recording, each of which must succeed. */
#ifndef TESTS_RECORDED_RECORDINGS_H
#define TESTS_RECORDED_RECORDINGS_H

#include "support/host.h"
#include "support/perf_events.h"
#include "support/sample.h"

struct proc_recording *recording_create(uint64_t flags);

struct proc_handle *handle_at(struct proc_recording *recording, pid_t pid, uint64_t time);

/* Requires that there is no handle, for this reason, and with a message that holds `words`. */
void require_no_handle(struct proc_recording *recording, pid_t pid, uint64_t time, int error,
		       const char *words);

/* Adds a change, whose size need not be set. */
void add_change(struct proc_recording *recording, struct proc_change change);

/* Whether this process has a file mapped whose path holds `text`, as it has if that is pinned. */
bool is_pinned(const char *text);

#endif
