/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the rings of samples in the order of time, and walks each stack where it lies. */
#ifndef TRACE_SAMPLING_SAMPLES_H
#define TRACE_SAMPLING_SAMPLES_H

#include "trace/sampling/sampler.h"

/* Reads up to where each ring was last refreshed, unless a visit interrupts it. */
int samples_read(struct proc_sampler *sampler);

#endif
