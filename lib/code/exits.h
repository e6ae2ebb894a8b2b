/* SPDX-License-Identifier: BSD-2-Clause */
/* The instructions by which control leaves a function for good: its returns and its tail calls. */
#ifndef CODE_EXITS_H
#define CODE_EXITS_H

#include "code/function.h"

struct exits {
	VECTOR(struct proc_exit) all; /* by address; the module's object owns their strings */
};

/*
 * Finds all exits or none. It fails as function_init() does, and with -ENOEXEC if any instruction
 * may or may not be one. Call exits_deinit() also after a failure.
 */
int exits_init(struct exits *exits, struct target *target, const struct module *module,
	       uint64_t entry_vaddr);
void exits_deinit(struct exits *exits);

#endif
