/* SPDX-License-Identifier: BSD-2-Clause */
/* What /proc tells of one thread, running or not. Each fails with -ESRCH if it is not the
 * process's. */
#ifndef TARGET_LIVE_THREAD_H
#define TARGET_LIVE_THREAD_H

#include "target/live/process.h"
#include "target/target.h"

int live_thread_name(const struct process *process, pid_t tid, char name[PROC_THREAD_NAME_MAX]);

/* Returns an `enum proc_thread_state`. */
int live_thread_state(const struct process *process, pid_t tid);

/* Gives the stack pointer, or for a running thread any address in its stack; else -EBUSY. */
int live_thread_stack_addr(const struct process *process, pid_t tid, uint64_t *addr);

/* As target_thread_syscall() and target_outer_tid(). */
int live_thread_syscall(const struct process *process, pid_t tid, struct raw_syscall *call);
pid_t live_outer_tid(const struct process *process, pid_t inner_tid);

#endif
