/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A file in /proc/PID that a handle reads again and again. Opening it costs several times what a
 * query does, so it is kept open once it is in regular use. Descriptors belong to the host, so all
 * handles together keep only a few. Any thread may query.
 */
#ifndef TARGET_LIVE_PROC_FILE_H
#define TARGET_LIVE_PROC_FILE_H

#include <stdatomic.h>

#include "target/live/process.h"

struct proc_file {
	const struct process *process;
	const char *name;
	atomic_int fd; /* or -1; once set, the number stays */
	atomic_uint opens;
	_Atomic uint64_t opened_at;
};

void proc_file_init(struct proc_file *file, const struct process *process, const char *name);
void proc_file_deinit(struct proc_file *file);

/*
 * Reads or queries `fd` without moving its position. -ESRCH says that the thread or memory is gone.
 */
typedef int proc_file_query_f(int fd, void *arg);

/*
 * Gives the result of `ask`, or a negative errno if the file cannot be opened. `now` is
 * clock_now().
 */
int proc_file_query(struct proc_file *file, uint64_t now, proc_file_query_f *ask, void *arg);

/* The same for a rare query, which does not count towards keeping the file open. */
int proc_file_query_once(const struct proc_file *file, proc_file_query_f *ask, void *arg);

#endif
