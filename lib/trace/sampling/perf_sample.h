/* SPDX-License-Identifier: BSD-2-Clause */
/* Parses a PERF_RECORD_SAMPLE, which may come from a file and so is not trusted. */
#ifndef TRACE_SAMPLING_PERF_SAMPLE_H
#define TRACE_SAMPLING_PERF_SAMPLE_H

#include <libproc_ext.h>
#include <linux/perf_event.h>

/* As proc_parse_perf_sample(). `attr` and `sample` are of our own size. */
int perf_sample_parse(const struct perf_event_attr *attr, const void *record, size_t size,
		      struct proc_perf_sample *sample);

uint64_t perf_sample_regs_mask(void);

#endif
