/* SPDX-License-Identifier: BSD-2-Clause */
/* What /proc tells of one thread, running or not. Each fails with -ESRCH if it is not the
 * process's. */
#ifndef TARGET_LIVE_THREAD_H
#define TARGET_LIVE_THREAD_H

#include <libproc_ext.h>

#include "target/live/process.h"

int live_thread_name(const struct process *process, pid_t tid, char name[PROC_THREAD_NAME_MAX]);

/* Returns an `enum proc_thread_state`. */
int live_thread_state(const struct process *process, pid_t tid);

/* Gives the stack pointer, or for a running thread any address in its stack; else -EBUSY. */
int live_thread_stack_addr(const struct process *process, pid_t tid, uint64_t *addr);

#endif
