/* SPDX-License-Identifier: BSD-2-Clause */
/* Makes the client's records of a raw one. */
#ifndef TRACE_RECORDS_H
#define TRACE_RECORDS_H

#include "trace/trace.h"

/* Fails for a shortage. */
int records_take_raw(struct proc_trace *trace, const struct raw_record *raw);

#endif
