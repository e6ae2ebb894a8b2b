/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool trace: its command line, and where each record goes. settings.h lists the files. */
#include "commands/trace/lines.h"
#include "commands/trace/requests.h"
#include "commands/trace/summary.h"

#include <signal.h>
#include <sys/wait.h>

enum {
	OPTION_FOLDED = OPTION_OF_COMMAND,
	OPTION_LATENCY
};

struct tracer {
	struct settings settings;
	struct session session;
	struct requests requests;
	struct event_types types;
	struct summary summary;
	bool has_events;
};

static const struct argp_option trace_options[] = {
	{ "count", 'c', NULL, 0, "Print counts at the end, the largest first", 0 },
	{ "latency", OPTION_LATENCY, NULL, 0, "Print a histogram of each call's time at the end",
	  0 },
	{ "stack", 's', NULL, 0, "Add each event's stack; with -c, count by stack", 0 },
	{ "folded", OPTION_FOLDED, NULL, 0, "Count by stack, in the format for flame graphs", 0 },
	{ "time", 'd', NULL, 0, "Add the time since the start, and how long each call took", 0 },
	{ "args", 'a', "TYPES", 0,
	  "Show arguments by their types, such as s,x; with 'auto', as the debug data has them; "
	  "or so many in hex, from 1 to 6 (6)",
	  0 },
	{ 0 },
};

static error_t parse_trace_option(int key, char *arg, struct argp_state *state)
{
	struct settings *settings = state->input;

	switch (key) {
	case 'c':
		settings->counts = true;
		return 0;
	case OPTION_LATENCY:
		settings->counts = settings->latency = true;
		return 0;
	case 's':
		settings->stacks = true;
		return 0;
	case OPTION_FOLDED:
		settings->counts = settings->stacks = settings->folded = true;
		return 0;
	case 'd':
		settings->times = true;
		return 0;
	case 'a':
		settings->values = value_choice_parse(arg);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp trace_argp = { .options = trace_options, .parser = parse_trace_option };

static void check_usage(const struct operands *operands, const struct settings *settings, bool json)
{
	if (operands->before_dashes == 0)
		usage_error("name a probe, such as libc:malloc");
	if (settings->folded && (json || settings->frames.with_source))
		usage_error("--folded goes with neither --json nor --source");
	if (settings->latency && (settings->folded || value_choice_decodes(&settings->values)))
		usage_error("--latency goes with neither --folded nor typed arguments");
	if (settings->frames.with_source && !settings->stacks)
		usage_error("--source needs -s");
}

static void before_attach(void *arg, struct proc_handle *handle)
{
	const struct tracer *tracer = arg;
	requests_warm_up(&tracer->requests, handle);
}

static int on_process(void *arg, struct proc_handle *handle)
{
	struct tracer *tracer = arg;
	return requests_check(&tracer->requests, &tracer->session, handle);
}

static void on_event(struct tracer *tracer, const struct proc_record *record)
{
	struct event_type *type = event_type_of(&tracer->types, record);
	tracer->has_events = true;
	if (tracer->settings.counts) {
		summary_add(&tracer->summary, record, type);
		return;
	}
	CLEANUP(event_deinit) struct event event;
	event_init(&event, &tracer->settings, record, type);
	lines_print_event(&tracer->session, &tracer->session.out, &event);
}

/* A file with a summary is there to be parsed, so a crash then goes to standard error. */
static void on_crash(struct tracer *tracer, const struct proc_record *record)
{
	struct output *out = &tracer->session.out;
	struct output errors = { .stream = stderr };
	bool keeps_apart = tracer->settings.counts && out->stream != stderr;

	CLEANUP(event_deinit) struct event event;
	event_init(&event, &tracer->settings, record, NULL);
	lines_print_crash(&tracer->session, keeps_apart ? &errors : out, &event);
}

static void on_record(void *arg, const struct proc_record *record)
{
	struct tracer *tracer = arg;

	switch (record->kind) {
	case PROC_RECORD_PROBE:
		on_event(tracer, record);
		break;
	case PROC_RECORD_SYSENTRY:
	case PROC_RECORD_SYSEXIT:
		requests_note_call(&tracer->requests, &record->syscall);
		if (record->kind == PROC_RECORD_SYSENTRY || record->has_result)
			on_event(tracer, record);
		break;
	case PROC_RECORD_EXEC:
		requests_note_program(&tracer->requests, record->handle);
		break;
	case PROC_RECORD_CRASH:
		on_crash(tracer, record);
		break;
	case PROC_RECORD_EXIT:
		if (WIFSIGNALED(record->status) && WTERMSIG(record->status) == SIGKILL)
			session_advise(&tracer->session,
				       "process %d was killed by SIGKILL, which leaves no stack",
				       record->pid);
		break;
	default:
		break;
	}
}

static void on_end(void *arg)
{
	struct tracer *tracer = arg;
	summary_print(&tracer->summary);
	requests_warn_of_unmatched(&tracer->requests, &tracer->session);

	/* A probe that never matched has its own message. */
	if (!tracer->has_events && tracer->session.unmatched_count == 0)
		session_advise(&tracer->session, "%s",
			       tracer->settings.latency ? "no call was seen to return"
							: "no probe was hit");
}

static void tracer_deinit(struct tracer *tracer)
{
	session_deinit(&tracer->session);
	requests_deinit(&tracer->requests);
	event_types_deinit(&tracer->types);
	summary_rows_deinit(&tracer->summary.table);
}

int trace_command(int argc, char **argv)
{
	CLEANUP(tracer_deinit)
	struct tracer tracer = {
		.settings.values.count = PROC_MAX_ARGS,
		.summary = { .settings = &tracer.settings, .session = &tracer.session },
	};
	struct settings *settings = &tracer.settings;
	struct session *session = &tracer.session;
	const struct syntax syntax = {
		"PROBE... -p PID\nPROBE... -- COMMAND...",
		"Report calls, returns, USDT probes and system calls as they happen, or count them."
		"\vA PROBE is [MODULE:]FUNCTION[:entry|:return], [MODULE:]FUNCTION+OFFSET, "
		"[MODULE:]FILE:LINE, usdt:[MODULE:]PROVIDER:NAME or "
		"syscall:NAME[:entry|:return], and each name may be a glob. The TYPES are d "
		"(signed), u (unsigned), x (hex), f (a double), p (a named address) and s (a "
		"string). Ctrl-C ends the trace, and leaves an attached process running.",
		{ { &trace_argp, settings },
		  { &session_argp, session },
		  { &frame_argp, &settings->frames } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	check_usage(&operands, settings, session->out.json);
	requests_init(&tracer.requests, settings, operands.words, operands.before_dashes);

	bool needs_no_names = settings_count_by_type(settings);
	const struct proc_trace_options options = {
		.flags = PROC_TRACE_CRASHES | (needs_no_names ? PROC_TRACE_NO_NAMES : 0),
	};
	int status = session_open(session, &operands, options);
	if (status == EXIT_SUCCESS)
		status = requests_submit(&tracer.requests, settings, session);
	if (status != EXIT_SUCCESS)
		return status;

	const struct session_client client = { .arg = &tracer,
					       .before_attach = before_attach,
					       .on_process = on_process,
					       .on_record = on_record,
					       .on_end = on_end };
	return session_run(session, &client);
}
