/* SPDX-License-Identifier: BSD-2-Clause */
/* Reads the records in which perf_event_open() tells of changes to processes. */
#ifndef TARGET_RECORDED_PERF_RECORD_H
#define TARGET_RECORDED_PERF_RECORD_H

#include <libproc_ext.h>

/* Returns 1 and a change that points into `record`, or 0 for a record that tells of none. */
int perf_record_parse(const struct perf_event_attr *attr, const void *record, size_t size,
		      struct proc_change *change);

#endif
