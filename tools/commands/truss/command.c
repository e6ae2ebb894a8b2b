/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool truss: its command line, what it asks of the trace, and where each record goes. */
#include "commands/truss/copies.h"
#include "commands/truss/counts.h"
#include "commands/truss/first_exec.h"
#include "commands/truss/printer.h"
#include "commands/truss/result.h"
#include "commands/truss/resumed.h"
#include "common/session.h"

#include <string.h>

#define BLOCKED_MS	    500
#define DEFAULT_BUFFER_SIZE 32
#define SEPARATORS	    ", \t\r\n"

enum {
	OPTION_FAILED = OPTION_OF_COMMAND
};

struct truss {
	struct session session;
	struct catalog catalog;
	struct printer printer;
	struct counts counts;
	struct first_exec first_exec;
	struct resumed resumed;
	unsigned buffer_size;
	bool only_counts;
	bool only_failed;
};

static const struct argp_option truss_options[] = {
	{ "count", 'c', NULL, 0, "Print only each call's count, errors and time, at the end", 0 },
	{ "time", 'd', NULL, 0, "Show when each call began, in seconds from the start", 0 },
	{ "elapsed", 'e', NULL, 0, "Show how long each call took, in seconds", 0 },
	{ "stack", 's', NULL, 0, "Add each call's stack", 0 },
	{ "calls", 't', "CALL,...", 0, "Trace only these calls; each may be a glob", 0 },
	{ "bytes", 'b', "BYTES", 0, "Show this much of each buffer (32)", 0 },
	{ "failed", OPTION_FAILED, NULL, 0, "Leave out the calls that succeed", 0 },
	{ 0 },
};

static void choose_calls(struct catalog *catalog, const char *list)
{
	AUTO_FREE char *copy = must(strdup(list));
	char *rest;
	const char *glob = strtok_r(copy, SEPARATORS, &rest);
	if (glob == NULL)
		usage_error("-t needs system calls, such as openat,read");
	for (; glob != NULL; glob = strtok_r(NULL, SEPARATORS, &rest))
		if (!catalog_choose(catalog, glob))
			usage_error("'%s' is not a system call; name some as in -t 'openat,*stat*'",
				    glob);
}

static error_t parse_truss_option(int key, char *arg, struct argp_state *state)
{
	struct truss *truss = state->input;

	switch (key) {
	case 'c':
		truss->only_counts = true;
		return 0;
	case 'd':
		truss->printer.shows_times = true;
		return 0;
	case 'e':
		truss->printer.shows_elapsed = true;
		return 0;
	case 's':
		truss->printer.shows_stacks = true;
		return 0;
	case 't':
		choose_calls(&truss->catalog, arg);
		return 0;
	case 'b':
		truss->buffer_size =
			strcmp(arg, "0") == 0
				? 0
				: parse_positive(arg, PROC_MAX_COPY, "a size from 0 to 32768");
		return 0;
	case OPTION_FAILED:
		truss->only_failed = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp truss_argp = { .options = truss_options, .parser = parse_truss_option };

static void check_usage(const struct truss *truss, const struct operands *operands)
{
	operands_refuse_before_dashes(operands);
	if (truss->only_counts && truss->printer.shows_stacks)
		usage_error("-c does not go with -s; 'proctool trace -cs syscall:NAME' counts by "
			    "stack");
	if (truss->printer.frames.with_source && !truss->printer.shows_stacks)
		usage_error("--source needs -s");
}

static struct proc_syscall_options plain_options(const struct truss *truss)
{
	return (struct proc_syscall_options){
		.size = sizeof(struct proc_syscall_options),
		.flags = PROC_SYSCALL_EXIT | (truss->printer.shows_stacks ? PROC_SYSCALL_STACK : 0)
	};
}

/* Unless calls are chosen, one without copies is left to the "*" that follows. */
static int add_call(const struct truss *truss, const struct call *call)
{
	struct proc_syscall_options options = plain_options(truss);
	options.abis = UINT64_C(1) << call->id.abi;
	bool has_copies =
		!truss->only_counts && copies_of_call(call, truss->buffer_size, options.copies);
	if (!has_copies && !truss->catalog.has_choice)
		return 0;

	char digits[CALL_NAME_SIZE];
	const char *name = proc_abi_syscall_name(call->id.abi, call->id.number);
	if (name == NULL)
		snprintf(digits, sizeof(digits), "%ld", call->id.number);
	return proc_trace_add_syscalls(truss->session.trace, name != NULL ? name : digits,
				       &options);
}

static int add_calls(const struct truss *truss)
{
	const struct catalog *catalog = &truss->catalog;
	for (const struct call *call = catalog->calls; call < catalog->calls + catalog->count;
	     call++)
		if ((catalog_traces(catalog, call) || call->is_restart) &&
		    add_call(truss, call) < 0)
			return complain_of_library();

	const struct proc_syscall_options options = plain_options(truss);
	if (!catalog->has_choice &&
	    proc_trace_add_syscalls(truss->session.trace, "*", &options) < 0)
		return complain_of_library();
	return EXIT_SUCCESS;
}

static int on_process(void *arg, struct proc_handle *handle)
{
	struct truss *truss = arg;
	if (truss->session.command != NULL)
		first_exec_init(&truss->first_exec, &truss->catalog, handle,
				truss->session.command);
	else
		resumed_add_process(&truss->resumed, &truss->catalog, handle);
	return EXIT_SUCCESS;
}

static void take_call(struct truss *truss, const struct proc_record *record)
{
	const struct call *call = catalog_find(&truss->catalog, &record->syscall);
	const struct call *resumed =
		call->is_restart ? resumed_find(&truss->resumed, record) : NULL;
	if (resumed != NULL)
		call = resumed;

	if (!catalog_traces(&truss->catalog, call) ||
	    (truss->only_failed && result_error(record) == 0))
		return;
	if (truss->only_counts)
		counts_add(&truss->counts, call, record);
	else
		printer_print_call(&truss->printer, call, record);
}

static void on_record(void *arg, const struct proc_record *record)
{
	struct truss *truss = arg;

	if (truss->first_exec.is_pending) {
		truss->first_exec.is_pending = false;
		truss->first_exec.record.time = truss->session.start_time;
		take_call(truss, &truss->first_exec.record);
	}

	switch (record->kind) {
	case PROC_RECORD_SYSEXIT:
	case PROC_RECORD_BLOCKED:
		take_call(truss, record);
		break;
	case PROC_RECORD_SIGNAL:
	case PROC_RECORD_CRASH:
	case PROC_RECORD_EXIT:
		if (!truss->only_counts)
			printer_print_event(&truss->printer, record);
		break;
	default:
		break;
	}
}

static void on_end(void *arg)
{
	struct truss *truss = arg;
	if (truss->only_counts)
		counts_print(&truss->counts, &truss->session.out);
}

static struct proc_trace_options trace_options(const struct truss *truss)
{
	return (struct proc_trace_options){
		.flags = PROC_TRACE_NO_NAMES | (truss->only_counts ? 0 : PROC_TRACE_CRASHES),
		.blocked_ms = truss->only_counts || truss->only_failed ? 0 : BLOCKED_MS,
	};
}

static void truss_deinit(struct truss *truss)
{
	printer_deinit(&truss->printer);
	session_deinit(&truss->session);
	resumed_deinit(&truss->resumed);
	counts_deinit(&truss->counts);
	catalog_deinit(&truss->catalog);
}

int truss_command(int argc, char **argv)
{
	CLEANUP(truss_deinit) struct truss truss = { .buffer_size = DEFAULT_BUFFER_SIZE };
	struct session *session = &truss.session;
	const struct syntax syntax = {
		"-p PID\n-- COMMAND...",
		"Print each system call with its arguments and result, and each signal and exit."
		"\vA call that takes more than half a second is shown as <blocked>, and again when "
		"it "
		"returns. Ctrl-C ends the trace, and leaves an attached process running.",
		{ { &truss_argp, &truss },
		  { &session_argp, session },
		  { &frame_argp, &truss.printer.frames } },
	};
	catalog_init(&truss.catalog);
	struct operands operands = parse_arguments(&syntax, argc, argv);
	check_usage(&truss, &operands);

	int status = session_open(session, &operands, trace_options(&truss));
	if (status == EXIT_SUCCESS)
		status = add_calls(&truss);
	if (status != EXIT_SUCCESS)
		return status;

	printer_init(&truss.printer, session);
	counts_init(&truss.counts, &truss.catalog);
	const struct session_client client = {
		.arg = &truss, .on_process = on_process, .on_record = on_record, .on_end = on_end
	};
	return session_run(session, &client);
}
