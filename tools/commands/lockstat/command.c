/* SPDX-License-Identifier: BSD-2-Clause */
/* The options of proctool lockstat, and where each record goes. See lockstat.h. */
#include "commands/lockstat/callers.h"
#include "commands/lockstat/lockstat.h"

#include <errno.h>

static const struct argp_option lockstat_options[] = {
	{ "contention", 'C', NULL, 0, "Watch the waits for locks; the default", 0 },
	{ "holds", 'H', NULL, 0, "Watch how long locks are held; slows every lock and unlock", 0 },
	{ "all", 'A', NULL, 0, "Watch both", 0 },
	{ "top", 'n', "COUNT", 0, "Show only the first COUNT rows of each table", 0 },
	{ "stack", 's', "DEPTH", 0, "Tell callers apart by DEPTH frames, and add histograms", 0 },
	{ "seconds", 'e', "SECONDS", 0, "End the trace after so long", 0 },
	{ 0 },
};

static error_t parse_lockstat_option(int key, char *arg, struct argp_state *state)
{
	struct lockstat *lockstat = state->input;

	switch (key) {
	case 'A':
	case 'C':
	case 'H':
		lockstat->wants_blocks |= key != 'H';
		lockstat->wants_holds |= key != 'C';
		return 0;
	case 'n':
		lockstat->max_rows = parse_positive(arg, INT_MAX, "a number of rows");
		return 0;
	case 's':
		lockstat->rows.depth =
			parse_positive(arg, MAX_STACK_DEPTH, "a number of frames, up to 100");
		lockstat->shows_stacks = true;
		return 0;
	case 'e':
		lockstat->session.seconds = parse_seconds(arg);
		return 0;
	case ARGP_KEY_END:
		lockstat->wants_blocks |= !lockstat->wants_holds;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp lockstat_argp = { .options = lockstat_options,
					   .parser = parse_lockstat_option };

/* While a trace is being stopped, an unlock may go unseen. So a hold counts only until then. */
static uint64_t end_time(const struct session *session, uint64_t time)
{
	return session->stop_time != 0 && session->stop_time < time ? session->stop_time : time;
}

static void on_record(void *arg, const struct proc_record *record)
{
	struct lockstat *lockstat = arg;
	struct lock_threads *threads = &lockstat->threads;
	uint64_t end = end_time(&lockstat->session, record->time);
	struct lock_thread *thread;

	switch (record->kind) {
	case PROC_RECORD_SYSEXIT:
		blocks_on_syscall(lockstat, record);
		break;
	case PROC_RECORD_PROBE:
		holds_on_probe(lockstat, record);
		break;
	case PROC_RECORD_THREAD_EXIT:
		if ((thread = lock_threads_find(threads, record)) != NULL)
			lock_threads_remove(threads, thread, end);
		break;
	case PROC_RECORD_EXEC:
	case PROC_RECORD_EXIT:
		lock_threads_remove_all(threads, record->pid, end);
		break;
	default:
		break;
	}
}

static void on_end(void *arg)
{
	struct lockstat *lockstat = arg;
	lock_threads_remove_all(&lockstat->threads, 0, end_time(&lockstat->session, now_ns()));
	report_print(lockstat);
}

static void lockstat_deinit(struct lockstat *lockstat)
{
	session_deinit(&lockstat->session);
	lock_threads_remove_all(&lockstat->threads, 0, 0);
	rows_deinit(&lockstat->rows);
	free(lockstat->unknown.example);
}

int lockstat_command(int argc, char **argv)
{
	CLEANUP(lockstat_deinit) struct lockstat lockstat = { .rows.depth = 1 };
	struct session *session = &lockstat.session;
	const struct syntax syntax = {
		"-p PID\n-- COMMAND...",
		"Show how long threads wait for pthread mutexes and read-write locks, or hold "
		"them, "
		"by lock and caller."
		"\vThe column nsec is the average, and the longest total comes first. A wait for a "
		"condition, a barrier or a semaphore does not count. Ctrl-C ends the trace, and "
		"leaves an attached process running.",
		{ { &lockstat_argp, &lockstat }, { &session_argp, session } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	operands_refuse_before_dashes(&operands);

	const struct proc_trace_options options = {
		.max_frames = PROC_WAIT_FRAMES + MAX_WRAPPERS + lockstat.rows.depth,
	};
	int status = session_open(session, &operands, options);
	if (status != EXIT_SUCCESS)
		return status;
	if ((lockstat.wants_blocks && blocks_request(session->trace) != 0) ||
	    (lockstat.wants_holds && holds_request(session->trace) != 0))
		return complain_of_trace(errno);

	const struct session_client client = { .arg = &lockstat,
					       .on_record = on_record,
					       .on_end = on_end };
	return session_run(session, &client);
}
