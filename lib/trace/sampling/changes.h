/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Reads the rings of changes into the recording and the table of threads. If a ring may have
 * dropped a change, no earlier mapping can be trusted, and the live processes are read again.
 */
#ifndef TRACE_SAMPLING_CHANGES_H
#define TRACE_SAMPLING_CHANGES_H

#include "trace/sampling/sampler.h"

int changes_read(struct proc_sampler *sampler);

/* Whether the recording may lack a change that a process had made by `time`. */
bool changes_are_missing(struct proc_sampler *sampler, pid_t pid, uint64_t time);

/* Reads the mappings of a process, unless all its changes since the last loss are known. */
int changes_reread(struct proc_sampler *sampler, pid_t pid);

#endif
