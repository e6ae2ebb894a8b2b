/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One process of a trace. process.c is its life, and process_events.c handles the events at which a
 * thread of it waits for us.
 */
#ifndef TRACE_PROCESS_H
#define TRACE_PROCESS_H

#include "trace/thread.h"

struct trace_process {
	struct registered link;
	TAILQ_ENTRY(trace_process) in_trace;
	struct proc_trace *trace;
	struct family *family;
	pid_t pid;
	struct proc_handle *handle;
	struct space *space;
	struct control *control;
	struct trace_threads threads;

	/* An event that has been taken, and waits until the records from before it are read. */
	bool has_event;
	TAILQ_ENTRY(trace_process) with_events; /* if so */
	struct proc_event event;
	struct control_child child;

	bool is_attaching;     /* the objects being searched were loaded before the trace began */
	bool is_starting;      /* its program's libraries have yet to be loaded */
	bool is_at_entry;      /* it is held at the program's entry point */
	bool is_losing_leader; /* its first thread is held as it exits */
	bool is_stopping;      /* we have asked for a stop of all threads */
	bool load_waits;       /* for that stop */
	bool owes_sigcont;     /* a hold has discarded one */
	uint64_t looked_in_batch;

	/* After a vfork, the parent whose memory it has. That keeps the points which it adds. */
	struct trace_process *lender;

	/* Of its current program */
	const struct arch *arch;
	bool uses_uprobes;
	unsigned recent_hits;
	struct points points;
	struct operand call_operands[CALL_VALUES];
	void *running_calls; /* those that have not left (returns.h), by `return_sp` */
	bool has_leaving_calls;
};

#define FOR_EACH_PROCESS(each, trace)                                                              \
	for (struct trace_process * (each) = TAILQ_FIRST(&(trace)->processes), *next_;             \
	     (each) != NULL && (next_ = TAILQ_NEXT(each, in_trace), true); (each) = next_)

/* On failure the handle is still the caller's. */
int process_add(struct proc_trace *trace, struct family *family, struct trace_handle handle,
		struct trace_process **process);

/* Lets it go, unless it has ended, and frees it. `reason` is 0 or PRELEASE_KILL. */
void process_remove(struct trace_process *process, int reason);

struct trace_process *process_find(struct proc_trace *trace, pid_t pid);

/* Sets up the engines for a stopped process, at its start and after each exec. */
int process_begin_program(struct trace_process *process);

/* Its threads and points are gone. */
void process_end_program(struct trace_process *process, uint64_t time);

static inline struct proc_record process_record(const struct trace_process *process,
						enum proc_record_kind kind, pid_t tid,
						uint64_t time)
{
	return (struct proc_record){ .kind = kind,
				     .pid = process->pid,
				     .tid = tid,
				     .time = time,
				     .handle = process->handle };
}

/* Sends a SIGCONT again that a hold has discarded. Any earlier, it would discard the hold. */
void process_repay_sigcont(struct trace_process *process);

/* Warns if tracing has kept an exec from gaining privileges. */
void process_check_privileges(const struct trace_process *process);

static inline bool process_is_alone(const struct trace_process *process)
{
	return TAILQ_FIRST(&process->trace->processes) == process &&
	       TAILQ_NEXT(process, in_trace) == NULL;
}

/* Where no loader is followed, checks once in each batch whether the objects have changed. */
void process_look_for_objects(struct trace_process *process);

/*
 * Warns, with the current message, that records will be missing; unless `error` is 0 or the process
 * is gone. One cause often affects thousands of sites, so a module gets one warning. `probed` may
 * be NULL.
 */
void process_note_failure(struct trace_process *process, struct probed_module *probed, int error);

/* Warns of what has gone wrong with its breakpoints. With `search`, the controller looks first. */
void process_report_mishaps(struct trace_process *process, bool search);

/* process_events.c */

bool any_process_is_starting(const struct proc_trace *trace);

/* Installs the probes in what is new, and checks the requests once all libraries are there. */
int process_install(struct trace_process *process);

/* Sets `has_event` if one has come within `timeout_ms`. It replaces any that is unhandled. */
void process_take_event(struct trace_process *process, int timeout_ms);
void process_forget_event(struct trace_process *process);

static inline bool process_has_ended(const struct trace_process *process)
{
	return process->has_event && process->event.kind == PROC_EVENT_EXIT;
}

/* Handles that event and resumes its thread. The process is freed if it has ended. */
int process_handle_event(struct trace_process *process);

/* Gives the record of a process that has ended, and frees it. */
void process_finish(struct trace_process *process);

#endif
