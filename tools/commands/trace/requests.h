/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The PROBEs of the command line. The library says when one of its own matches nothing; for those
 * of system calls, that is done here.
 */
#ifndef TOOLS_COMMANDS_TRACE_REQUESTS_H
#define TOOLS_COMMANDS_TRACE_REQUESTS_H

#include "commands/trace/settings.h"
#include "commands/trace/syscalls.h"
#include "common/session.h"

struct request {
	char *text; /* with --latency, that of the return */
	struct syscall_pattern syscall;
	bool is_waiting; /* for a system call that no program's own ABI has had so far */
};

struct requests {
	struct request *items;
	size_t count;
	bool are_checked;
};

/* Exits if one is malformed. */
void requests_init(struct requests *requests, const struct settings *settings, char *const *texts,
		   size_t count);
void requests_deinit(struct requests *requests);

/* Tells the trace what to record. Returns an exit status. */
int requests_submit(const struct requests *requests, const struct settings *settings,
		    struct session *session);

/* Loads the debug data that the probes need in a process. */
void requests_warm_up(const struct requests *requests, struct proc_handle *handle);

/* Fails if a system call can never match, and warns if it has not yet. Returns an exit status. */
int requests_check(struct requests *requests, struct session *session, struct proc_handle *handle);

/* These two end the waiting for the system calls of a new program, and for one that was made. */
void requests_note_program(struct requests *requests, struct proc_handle *handle);
void requests_note_call(struct requests *requests, const struct proc_syscall_id *id);

void requests_warn_of_unmatched(const struct requests *requests, struct session *session);

#endif
