/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/session.h"

#include "common/child.h"
#include "common/descriptors.h"
#include "common/interrupts.h"
#include "common/progress.h"
#include "common/session_attach.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#define NEVER INT64_MAX

/* The state of session_run(). Its times are those of now_ms(). */
struct run {
	struct session *session;
	const struct session_client *client;
	struct interrupts interrupts;

	pid_t command; /* until it has ended with `wait_status`; or 0 */
	int wait_status;

	int64_t deadline;
	struct progress_clock clock;
	bool is_stopping; /* the trace has been asked to end */
	bool has_ended;

	uint64_t events;
	uint64_t unfollowed;
};

static const struct argp_option session_options[] = {
	{ "pid", 'p', "PID", 0, "Trace this process; may be a list, or be repeated", 0 },
	{ "follow", 'f', NULL, 0, "Trace child processes too", 0 },
	{ "output", 'o', "FILE", 0, "Write to FILE, and not to standard error", 0 },
	{ "ptrace", OPTION_PTRACE, NULL, 0, "Use ptrace alone, even if BPF is allowed", 0 },
	{ 0 },
};

static error_t parse_session_option(int key, char *arg, struct argp_state *state)
{
	struct session *session = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &session->target;
		state->child_inputs[1] = &session->out;
		return 0;
	case 'p':
		pid_list_parse(&session->pids, arg);
		return 0;
	case 'f':
		session->follows_children = true;
		return 0;
	case 'o':
		session->output_path = arg;
		return 0;
	case OPTION_PTRACE:
		session->only_ptrace = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_child session_children[] = { { .argp = &debug_argp },
						      { .argp = &output_argp },
						      { 0 } };

const struct argp session_argp = { .options = session_options,
				   .parser = parse_session_option,
				   .children = session_children };

int session_open(struct session *session, const struct operands *operands,
		 struct proc_trace_options options)
{
	session->command = operands_command(operands, session->pids.count > 0);

	const char *path = session->output_path;
	session->out.stream = path != NULL ? fopen(path, "we") : stderr;
	if (session->out.stream == NULL)
		return complain("cannot write %s: %s", path, strerror(errno));
	output_gather_lines(&session->out);

	options.size = sizeof(options);
	options.flags |= (session->follows_children ? PROC_TRACE_CHILDREN : 0) |
			 (session->only_ptrace ? PROC_TRACE_PTRACE : 0);
	session->trace = proc_trace_create(&options);
	return session->trace != NULL ? EXIT_SUCCESS : complain_of_library();
}

static void free_previews(struct session *session)
{
	for (size_t i = 0; session->previews != NULL && i < session->pids.count; i++)
		if (session->previews[i] != NULL)
			proc_free(session->previews[i]);
	free(session->previews);
	session->previews = NULL;
}

void session_deinit(struct session *session)
{
	proc_trace_destroy(session->trace);
	free_previews(session);
	if (session->out.stream != NULL && session->out.stream != stderr)
		fclose(session->out.stream);
	for (size_t i = 0; i < session->unmatched_count; i++)
		free(session->unmatched[i]);
	free(session->unmatched);
	free(session->pids.pids);
	target_deinit(&session->target);
}

static void warn(struct session *session, enum proc_warning warning, const char *message)
{
	bool among_json = session->out.json && session->out.stream == stderr;
	session->is_incomplete |= warning == PROC_WARNING_LOSS;
	session->has_done_harm |= warning == PROC_WARNING_HARM;
	if (warning == PROC_WARNING_UNMATCHED) {
		size_t count = ++session->unmatched_count;
		session->unmatched = must(reallocarray(session->unmatched, count, sizeof(char *)));
		session->unmatched[count - 1] = must(strdup(message));
	} else if (warning != PROC_WARNING_WAITING || !among_json) {
		complain("%s", message);
	}
}

void session_warn(struct session *session, enum proc_warning warning, const char *pattern, ...)
{
	char *message;
	va_list args;
	va_start(args, pattern);
	int length = vasprintf(&message, pattern, args);
	va_end(args);
	warn(session, warning, must(length >= 0 ? message : NULL));
	free(message);
}

static int launch(struct run *run)
{
	struct session *session = run->session;
	const struct proc_options options = target_options(&session->target, PATTACH_LAZY);
	struct proc_handle *handle =
		proc_open_command(session->command[0], session->command, NULL, interrupts_restore,
				  &run->interrupts, &options);
	if (handle == NULL)
		return complain_of_library();
	run->command = proc_getpid(handle);
	descriptors_close_inherited();
	descriptors_raise_limit();
	return session_add_process(session, run->client, handle);
}

static int attach(struct run *run)
{
	descriptors_raise_limit();
	return session_attach(run->session, run->client);
}

/* Whether the library's error means that it has refused a probe, and so has traced nothing. */
static bool is_refusal(int error)
{
	return error == EINVAL || error == ENOENT || error == EILSEQ;
}

int complain_of_trace(int error)
{
	complain_of_library();
	return error == EINVAL ? EXIT_USAGE : EXIT_FAILURE;
}

static void greet(const struct session *session)
{
	if (session->process_count == 1)
		complain("tracing process %d; Ctrl-C ends the trace", session->pids.pids[0]);
	else
		complain("tracing %zu processes; Ctrl-C ends the trace", session->process_count);
}

static int start(struct run *run)
{
	struct session *session = run->session;
	int status = session->command != NULL ? launch(run) : attach(run);
	if (status != EXIT_SUCCESS)
		return status;
	session->start_time = now_ns();
	if (proc_trace_start(session->trace) != 0)
		return complain_of_trace(errno);
	free_previews(session);

	if (isatty(STDERR_FILENO) && session->command == NULL)
		greet(session);
	int64_t now = now_ms();
	run->deadline = session->seconds > 0 ? now + session->seconds * INT64_C(1000) : NEVER;
	progress_clock_init(&run->clock, "tracing", "event", session->command != NULL);
	return EXIT_SUCCESS;
}

/* Notes what a record means for the session. Returns whether the client is to see it. */
static bool note_record(struct run *run, const struct proc_record *record)
{
	switch (record->kind) {
	case PROC_RECORD_PROBE:
	case PROC_RECORD_SYSENTRY:
	case PROC_RECORD_SYSEXIT:
		run->events++;
		return true;
	case PROC_RECORD_SIGNAL:
		if (record->pid == run->command)
			interrupts_note_delivery(&run->interrupts, record->signal);
		return true;
	case PROC_RECORD_CRASH:
		/* The user who has pressed Ctrl-C needs no report of what that did. */
		return !interrupts_has_received(&run->interrupts, record->signal);
	case PROC_RECORD_FORK:
		run->unfollowed += !record->is_followed;
		return true;
	case PROC_RECORD_EXIT:
		if (record->pid == run->command) {
			run->command = 0;
			run->wait_status = record->status;
		}
		return true;
	case PROC_RECORD_WARNING:
		warn(run->session, record->warning, record->message);
		return false;
	case PROC_RECORD_END:
		run->has_ended = true;
		return false;
	default:
		return true;
	}
}

static int take_record(void *arg, const struct proc_record *record)
{
	struct run *run = arg;
	if (note_record(run, record) && run->session->out.error == 0)
		run->client->on_record(run->client->arg, record);
	return 0;
}

static int64_t earlier(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

/* After a signal, a command is watched a little longer, to see whether it gets the signal too. */
static int64_t time_to_stop(const struct run *run)
{
	if (run->is_stopping)
		return NEVER;
	if (run->session->out.error != 0)
		return 0;
	if (!interrupts_has_received(&run->interrupts, 0))
		return run->deadline;
	return run->command != 0 ? interrupts_watch_until(&run->interrupts) : 0;
}

/* Waits until there are records, or something else to do. */
static void wait_for_work(struct run *run)
{
	struct output *out = &run->session->out;
	struct pollfd fds[] = { { proc_trace_fd(run->session->trace), POLLIN, 0 },
				{ run->interrupts.fd, POLLIN, 0 },
				{ out->error == 0 ? fileno(out->stream) : -1, 0, 0 } };
	int64_t left = earlier(time_to_stop(run), run->clock.due) - now_ms();
	if (poll(fds, ARRAY_LEN(fds), left > 0 ? (int)earlier(left, INT_MAX) : 0) <= 0)
		return;
	if (fds[1].revents != 0)
		interrupts_read(&run->interrupts);
	if (fds[2].revents != 0)
		out->error = EPIPE; /* the reader closed the pipe while we were idle */
}

/* Returns 0, or the errno of the library's failure. */
static int read_until_end(struct run *run)
{
	struct session *session = run->session;
	while (!run->has_ended) {
		wait_for_work(run);
		if (now_ms() >= time_to_stop(run)) {
			run->is_stopping = true;
			session->stop_time = now_ns();
			if (proc_trace_stop(session->trace) != 0)
				return errno;
		}
		if (proc_trace_read(session->trace, 0, take_record, run) < 0 && errno != EINTR)
			return errno;
		output_flush_lines(&session->out);
		progress_clock_show(&run->clock, run->events);
	}
	return 0;
}

/* A closed pipe, as from head(1), is not a failure. */
static int print_summary(const struct run *run)
{
	struct output *out = &run->session->out;
	if (run->client->on_end != NULL)
		run->client->on_end(run->client->arg);
	if (output_flush(out) == 0 || out->error == EPIPE)
		return EXIT_SUCCESS;
	return output_finish(out, EXIT_SUCCESS);
}

static void print_last_warnings(const struct run *run)
{
	struct session *session = run->session;
	if (run->unfollowed > 0 && !session->follows_children)
		session_advise(session, "%" PRIu64 " %s not followed; -f follows children",
			       run->unfollowed,
			       run->unfollowed == 1 ? "child was" : "children were");
	for (size_t i = 0; i < session->unmatched_count; i++)
		complain("%s", session->unmatched[i]);
	if (session->is_incomplete)
		complain("the trace is incomplete");
}

/* `status` is that of the trace so far. */
static int finish(struct run *run, int status)
{
	struct session *session = run->session;
	if (print_summary(run) != EXIT_SUCCESS || session->has_done_harm)
		status = EXIT_FAILURE;
	print_last_warnings(run);
	proc_trace_destroy(session->trace);
	session->trace = NULL;

	if (run->command != 0)
		run->wait_status = child_wait(run->command, &run->interrupts);
	if (status != EXIT_SUCCESS)
		return status;
	if (run->wait_status != 0)
		return child_exit_as(run->wait_status);
	bool has_missed = session->command == NULL && session->unmatched_count > 0;
	return session->is_incomplete || has_missed ? EXIT_FAILURE : EXIT_SUCCESS;
}

int session_run(struct session *session, const struct session_client *client)
{
	struct run run = { .session = session, .client = client };
	if (interrupts_init(&run.interrupts) != 0)
		return complain("cannot wait for signals: %s", strerror(errno));
	int status = start(&run);
	if (status != EXIT_SUCCESS)
		return status;

	int error = read_until_end(&run);
	if (error != 0)
		status = complain_of_trace(error);
	return is_refusal(error) ? status : finish(&run, status);
}
