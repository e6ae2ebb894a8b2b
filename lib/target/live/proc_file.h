/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A file of a process's /proc folder that a handle asks again and again. Opening it costs several
 * times what a question does, so it is kept open once it is in regular use. Descriptors are the
 * host's to spend, so only a few such files are kept, by all handles together. Any thread may ask.
 */
#ifndef TARGET_LIVE_KEPT_FILE_H
#define TARGET_LIVE_KEPT_FILE_H

#include <stdatomic.h>

#include "target/live/process.h"

struct kept_file {
	const struct process *process;
	const char *name;
	atomic_int fd; /* or -1; once set, the number stays */
	atomic_uint opens;
	_Atomic uint64_t opened_at;
};

void kept_file_init(struct kept_file *file, const struct process *process, const char *name);
void kept_file_deinit(struct kept_file *file);

/* It must not use the file's position. -ESRCH says that the file's thread or memory is gone. */
typedef int kept_file_question(int fd, void *arg);

/* Gives the answer, or a negative errno if the file cannot be opened. `now` is clock_now(). */
int kept_file_ask(struct kept_file *file, uint64_t now, kept_file_question *ask, void *arg);

/* The same for a question that is rare, and so no reason to keep the file. */
int kept_file_ask_once(const struct kept_file *file, kept_file_question *ask, void *arg);

#endif
