/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Attaching interrupts each sleeping thread, and the kernel resumes a poll(), a nanosleep() or a
 * timed futex() by restart_syscall(). This remembers which call the program itself had made.
 */
#ifndef TOOLS_TRUSS_RESUMED_H
#define TOOLS_TRUSS_RESUMED_H

#include "commands/truss/catalog.h"

/* Start with all zeroes. */
struct resumed {
	struct interrupted_call *calls;
	size_t count;
};

void resumed_deinit(struct resumed *resumed);

/* Notes the calls that the threads of a stopped process are in. */
void resumed_add_process(struct resumed *resumed, const struct catalog *catalog,
			 struct proc_handle *handle);

/* Returns the call that a record of restart_syscall() stands for, or NULL. */
const struct call *resumed_find(const struct resumed *resumed, const struct proc_record *record);

#endif
