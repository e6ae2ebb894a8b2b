/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * lib/trace turns a client's wishes into plans for two engines, the controller and the kernel, and
 * their raw records into the client's. One thread at a time uses a trace, so nothing is locked.
 *
 *   trace.c, stream.c   a trace's life; reading the rings in the order of time
 *   process.h           a traced process, and the events at which it waits for us; thread.h
 *   requests.h          the client's probes; install.h finds their sites in each new object
 *   points.h            the addresses that are watched; arming.h gives them breakpoints or uprobes
 *   records.h           what each raw record means; returns.h and jumps.h match returns with calls
 *   syscalls.h          choosing system calls, and joining their entries and exits
 *   values.h, stacks.h  parts of a record
 *   kernel/             the kernel engine
 *
 * Records are read after their threads have run on. So whenever an object is to come or go, its
 * thread waits at an event, and all records from before are given before the event is handled.
 */
#ifndef TRACE_TRACE_H
#define TRACE_TRACE_H

#include <sys/queue.h>

#include "base/error.h"
#include "base/registry.h"
#include "control/client/control.h"
#include "trace/kernel/engine.h"
#include "trace/places.h"
#include "trace/plans.h"
#include "trace/probes.h"
#include "trace/requests.h"
#include "trace/syscalls.h"
#include "trace/values.h"
#include "trace/warnings.h"

/* A handle, and the parts of it that lie below lib/api. */
struct trace_handle {
	struct proc_handle *handle;
	struct space *space;
	struct control *control;
};

/* What only lib/api can do. Both take their first argument, also on failure. */
struct handle_ops {
	int (*adopt)(struct control_child child, struct proc_handle *parent,
		     struct proc_handle **handle);
	int (*release)(struct proc_handle *handle, int reason);
};

/* One controller, and so a process that the client gave us with all its followed descendants. */
struct family {
	struct recording *recording;
	VECTOR(uint32_t) plan_numbers; /* the controller's, by a plan's index; or 0 */
	uint32_t plans_sent;
};

/* The longest time for which the rings go unread, if the client is ready. */
#define MAX_PAUSE_MS 32

enum trace_phase {
	TRACE_PREPARING,
	TRACE_RUNNING,
	TRACE_STOPPING,
	TRACE_ENDED
};

TAILQ_HEAD(trace_processes, trace_process);
TAILQ_HEAD(trace_threads, trace_thread);

struct proc_trace {
	struct proc_trace_options options;
	const struct handle_ops *ops;
	pid_t host;
	unsigned generation; /* of the host (base/fork.h) */
	enum trace_phase phase;
	unsigned mode; /* RECORD_* */
	int error;     /* which has ended the trace, or 0 */
	char *error_text;

	struct requests requests;
	struct syscall_choice syscalls;
	struct probes probes;
	struct plans plans;
	struct places places;
	struct warnings warnings;

	struct kernel_engine *kernel; /* or NULL */
	uint64_t dropped;	      /* by it, as last reported */
	VECTOR(struct family *) families;
	struct trace_processes processes;
	struct trace_processes with_events;
	struct registry process_table;
	struct registry thread_table;
	struct trace_threads in_calls; /* those that may yet be reported as blocked, oldest first */

	/* stream.c */
	int epoll_fd;
	int timer_fd;
	unsigned pause_ms;
	uint64_t batch;	      /* counts them */
	uint64_t check_due;   /* when to look for failures next */
	proc_record_f *visit; /* during a read */
	void *visit_arg;
	size_t visited;
	struct value_buffer values;
	struct proc_addr *frames;
};

/* Each implements the proc_trace_*() call of its name, whose arguments have been checked. */
int trace_create(const struct proc_trace_options *options, const struct handle_ops *ops,
		 struct proc_trace **trace);
void trace_destroy(struct proc_trace *trace);
int trace_add_process(struct proc_trace *trace, struct trace_handle handle);
int trace_start(struct proc_trace *trace);
ssize_t trace_read(struct proc_trace *trace, int timeout_ms, proc_record_f *visit, void *arg);
void trace_stop(struct proc_trace *trace);

/* Whether this is the copy of a forked child, which may only destroy it. */
bool trace_is_inherited(const struct proc_trace *trace);

/* Makes `error` and its message the result of all later reads. Returns it. */
int trace_fail(struct proc_trace *trace, int error);

/* Gives a record to the client. */
void trace_give(struct proc_trace *trace, const struct proc_record *record);

int stream_init(struct proc_trace *trace);
void stream_wake(struct proc_trace *trace);

#endif
