/* SPDX-License-Identifier: BSD-2-Clause */
/* Works out from a call's row what the trace has to copy from the target's memory. */
#ifndef TOOLS_TRUSS_COPIES_H
#define TOOLS_TRUSS_COPIES_H

#include "commands/truss/catalog.h"

/* Fills `copies`, which must be zeroes. Returns false if there is nothing to copy. */
bool copies_of_call(const struct call *call, unsigned buffer_size,
		    struct proc_copy copies[PROC_MAX_ARGS]);

#endif
