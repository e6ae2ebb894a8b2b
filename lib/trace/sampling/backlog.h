/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A JIT compiler may buffer its jitdump: node writes it in pieces of 4 KiB, and the rest as it
 * exits. Until the file has caught up with a sample, the sample's generated code has no name, or
 * that of earlier code at its address. So such a sample is walked at once, but visited later.
 */
#ifndef TRACE_SAMPLING_BACKLOG_H
#define TRACE_SAMPLING_BACKLOG_H

#include <libproc_ext.h>

#include "base/registry.h"
#include "base/vector.h"

/* A zeroed backlog is empty. */
struct backlog {
	VECTOR(struct held_process) processes;
	struct registry stacks; /* equal ones are stored once */
	size_t size;		/* of the samples and stacks */
};

void backlog_deinit(struct backlog *backlog);

size_t backlog_count(const struct backlog *backlog);

int backlog_give_or_hold(struct proc_sampler *sampler, const struct proc_sample *sample);

/* Visits the samples whose wait is over, or all, unless a visit interrupts that. */
int backlog_release(struct proc_sampler *sampler, bool all);

#endif
