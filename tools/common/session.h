/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The source of records for trace, truss and lockstat: their shared options, and running the
 * processes from the attach or the launch to the exit status. It prints the warnings, the line of
 * progress, and how many children were not followed.
 */
#ifndef TOOLS_COMMON_SESSION_H
#define TOOLS_COMMON_SESSION_H

#include "common/family.h"
#include "common/options.h"
#include "common/output.h"
#include "common/target.h"

/* Start with all zeroes. */
struct session {
	struct target target;
	struct pid_list pids;
	char *const *command; /* or NULL */
	const char *output_path;
	bool follows_children;
	bool only_ptrace;
	unsigned seconds; /* end the trace after so many; or 0 */

	struct output out;	  /* standard error, or the file of -o */
	struct proc_trace *trace; /* from session_open() */
	uint64_t start_time;	  /* on the clock of the records */
	uint64_t stop_time;	  /* when the trace was asked to end, or 0 */

	/* The session's own */
	struct proc_handle **previews; /* a read-only handle for each of `pids`, until the start */
	size_t process_count;	       /* that were attached */
	char **unmatched;	       /* warnings that are kept for the end */
	size_t unmatched_count;
	bool is_incomplete;
	bool has_done_harm;
};

/* -p, -f, -o, --ptrace, --json, --debug-dir and --debuginfod. Its input is a struct session. */
extern const struct argp session_argp;

/*
 * Takes the command from after the "--" of `operands`, opens the output, and makes the trace, to
 * which the caller then adds its probes. It adds the flags for -f and --ptrace to `options`.
 */
int session_open(struct session *session, const struct operands *operands,
		 struct proc_trace_options options);

struct session_client {
	void *arg;

	/* Sees each process of -p on a read-only handle, to load the debug data it needs. Or NULL
	 */
	void (*before_attach)(void *arg, struct proc_handle *handle);

	/* Sees each process, stopped, before the trace takes it. Returns an exit status. Or NULL */
	int (*on_process)(void *arg, struct proc_handle *handle);

	/* Gets every record but the warnings and the end. The session flushes after each batch. */
	void (*on_record)(void *arg, const struct proc_record *record);

	/* Prints the summary. Or NULL */
	void (*on_end)(void *arg);
};

/* Returns an exit status. If a signal has killed the command, this process dies of it too. */
int session_run(struct session *session, const struct session_client *client);

/* Prints the error of a proc_trace_*() call, and returns the exit status for its errno. */
int complain_of_trace(int error);

/* Treats a warning of the client's as it does the library's, which may change the exit status. */
void session_warn(struct session *session, enum proc_warning warning, const char *pattern, ...)
	PRINTF_LIKE(3, 4);

/* A mere hint, which is left out if it would go between JSON records. */
#define session_advise(session, ...) session_warn(session, PROC_WARNING_WAITING, __VA_ARGS__)

/* Whether the records may be of more than one process. */
static inline bool session_has_many_processes(const struct session *session)
{
	return session->follows_children || session->pids.count > 1;
}

void session_deinit(struct session *session);

#endif
