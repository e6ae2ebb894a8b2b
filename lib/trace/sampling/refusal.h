/* SPDX-License-Identifier: BSD-2-Clause */
/* Why the kernel refuses to sample, and what to change. Its errno alone tells little. */
#ifndef TRACE_SAMPLING_REFUSAL_H
#define TRACE_SAMPLING_REFUSAL_H

#include <stddef.h>
#include <sys/types.h>

/* Returns /proc/sys/kernel/perf_event_`name`, or `otherwise` if that cannot be read. */
long perf_setting(const char *name, long otherwise);

/* These record a message for the negative errno of perf_event_open(), and return an error. */
int refusal_of_host(int error);
int refusal_of_target(int error, pid_t pid, pid_t tid, size_t cpu_count);

/* The same for an mmap() of the smallest rings, which take `size` bytes for each processor. */
int refusal_of_rings(int error, size_t size);

/* Fails if our CLOCK_MONOTONIC is not the one by which the kernel dates its records. */
int refusal_of_clock(void);

/* Says why time in the kernel may not be sampled. */
void refusal_of_kernel(char *text, size_t size);

#endif
