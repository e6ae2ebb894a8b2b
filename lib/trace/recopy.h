/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Copying what the kernel engine could not. It cannot fetch a page for a system call's argument, so
 * it lacks the bytes that the call has not read either: those of a write to /dev/null, or of one
 * that fails or is blocked. It then holds the thread at the exit.
 */
#ifndef TRACE_RECOPY_H
#define TRACE_RECOPY_H

#include "control/plan.h"
#include "control/raw_record.h"

struct trace_process;

/*
 * Copies each input of a call again that is unreadable in `latest`, its entry or its exit. Gives
 * a record with these items on the heap, or NULL if there are none or memory is short.
 */
struct raw_record *recopy_inputs(const struct trace_process *process,
				 const struct syscall_plan *plan, const struct raw_record *entry,
				 const struct raw_record *latest);

#endif
