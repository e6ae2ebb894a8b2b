/* SPDX-License-Identifier: BSD-2-Clause */
/* The stack of a record: from its copy, or else from the target, whose thread is then held. */
#ifndef TRACE_STACKS_H
#define TRACE_STACKS_H

#include "control/raw_record.h"

struct trace_process;

/* Where a function that is about to return, or has just done so, goes on. */
struct return_place {
	uint64_t addr;
	uint64_t sp;
};

/*
 * Walks it into the trace's buffer, at which `record` then points. It starts at `from` if that is
 * not NULL. Fails only for a shortage.
 */
int stack_of_record(struct trace_process *process, const struct raw_record *raw,
		    const struct return_place *from, struct proc_record *record);

#endif
