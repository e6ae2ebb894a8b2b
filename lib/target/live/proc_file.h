/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A file of a process's /proc folder that a handle asks again and again. Opening it costs several
 * times what a question does, so it is kept open once it is in regular use. Descriptors are the
 * host's to spend, so only a few such files are kept, by all handles together. Any thread may ask.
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

/* It must not use the file's position. -ESRCH says that the file's thread or memory is gone. */
typedef int proc_file_query_f(int fd, void *arg);

/* Gives the answer, or a negative errno if the file cannot be opened. `now` is clock_now(). */
int proc_file_query(struct proc_file *file, uint64_t now, proc_file_query_f *ask, void *arg);

/* The same for a question that is rare, and so no reason to keep the file. */
int proc_file_query_once(const struct proc_file *file, proc_file_query_f *ask, void *arg);

#endif
