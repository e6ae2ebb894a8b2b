/* SPDX-License-Identifier: BSD-2-Clause */
/* Names the system call that a thread is in, of which the kernel gives only the number. */
#ifndef SPACE_THREAD_SYSCALL_H
#define SPACE_THREAD_SYSCALL_H

#include "space/space.h"

/* As proc_get_thread_syscall(), with a real id and a negative errno. */
int thread_syscall_get(const struct view *view, pid_t tid, struct proc_thread_syscall *call);

#endif
