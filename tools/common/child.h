/* SPDX-License-Identifier: BSD-2-Clause */
/* The end of a command that proctool has started. */
#ifndef TOOLS_COMMON_CHILD_H
#define TOOLS_COMMON_CHILD_H

#include "common/interrupts.h"

/* Returns a descriptor that is readable once the child has ended, or -1. */
int child_open(pid_t child);

/*
 * Waits for a command that outlives our work, so that it keeps the terminal and gives our status.
 * Signals are passed on to it meanwhile. Returns its wait status.
 */
int child_wait(pid_t child, struct interrupts *interrupts);

/*
 * Ends as the command did, since a shell can tell a fatal signal from a status: returns its exit
 * status, or dies of its signal. Dumps no core.
 */
int child_exit_as(int wait_status);

#endif
