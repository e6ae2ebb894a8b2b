/* SPDX-License-Identifier: BSD-2-Clause */
/* What a trace remembers of a thread between its records. Its process owns it. */
#ifndef TRACE_THREAD_H
#define TRACE_THREAD_H

#include <signal.h>

#include "trace/jumps.h"
#include "trace/trace.h"

struct trace_thread {
	struct registered link;
	struct trace_process *process;
	TAILQ_ENTRY(trace_thread) in_process;
	pid_t tid;
	bool child_missed_hold; /* see RAW_MISSED_HOLD */

	struct open_syscall syscall;
	TAILQ_ENTRY(trace_thread) in_calls; /* if `syscall.may_block` */
	struct open_calls calls;
	struct jumps jumps;
	siginfo_t last_signal;
};

struct trace_thread *thread_find(const struct trace_process *process, pid_t tid);
int thread_find_or_add(struct trace_process *process, pid_t tid, struct trace_thread **thread);

/* Gives the record of a system call that has now failed to return, and forgets the thread. */
void thread_end(struct trace_thread *thread, uint64_t time);

#endif
