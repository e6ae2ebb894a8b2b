/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Gives every thread of a running process its events, without stopping any.
 *
 * A thread that is born meanwhile may have inherited all of its creator's events, some, or none,
 * and the kernel does not say which. It inherits early in the clone, which is reported only at its
 * end. But a thread makes one clone at a time. So a child has all events if, since the creator got
 * them, the creator has been seen asleep or has finished another clone. Any other thread gets
 * events of its own, and thread_claim() drops the samples that it then has twice.
 */
#ifndef TRACE_SAMPLING_ATTACH_H
#define TRACE_SAMPLING_ATTACH_H

#include "trace/sampling/sampler.h"

/* `id` is that of any of its threads. A failure leaves none of the new events. */
int attach_process(struct proc_sampler *sampler, pid_t id, bool from_exec);

/* Works out what a new thread or process has inherited. `creator` is NULL if it is not known. */
int attach_note_birth(struct proc_sampler *sampler, struct sampled_thread *creator,
		      struct sampled_thread *child);

/* Attaches the threads whose clone outlasted attach_process(). */
int attach_doubtful(struct proc_sampler *sampler);

#endif
