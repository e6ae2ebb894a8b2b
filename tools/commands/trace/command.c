/* SPDX-License-Identifier: BSD-2-Clause */
/* The command line of proctool trace. */
#include "commands/trace/counters.h"
#include "commands/trace/tracer.h"
#include "common/options.h"

#include <errno.h>
#include <string.h>

enum {
	OPTION_FOLDED = OPTION_OF_COMMAND,
	OPTION_PTRACE
};

struct settings {
	struct report *report;
	const char *output_path;
	bool only_ptrace;
};

static const struct argp_option trace_options[] = {
	{ "count", 'c', NULL, 0, "Print counts at the end, the largest first", 0 },
	{ "stack", 's', NULL, 0, "Add each event's stack; with -c, count by stack", 0 },
	{ "folded", OPTION_FOLDED, NULL, 0, "Count by stack, in the format for flame graphs", 0 },
	{ "args", 'a', "COUNT", 0, "Show this many arguments of a call, from 1 to 6 (6)", 0 },
	{ "output", 'o', "FILE", 0, "Write to FILE, and not to standard error", 0 },
	{ "ptrace", OPTION_PTRACE, NULL, 0, "Count with breakpoints, even if uprobes would do", 0 },
	{ 0 },
};

static error_t parse_trace_option(int key, char *arg, struct argp_state *state)
{
	struct settings *settings = state->input;
	struct report *report = settings->report;

	switch (key) {
	case 'c':
		report->counts = true;
		return 0;
	case 's':
		report->stacks = true;
		return 0;
	case OPTION_FOLDED:
		report->counts = report->stacks = report->folded = true;
		return 0;
	case 'a':
		report->max_args = parse_positive(arg, PROC_MAX_ARGS, "a count from 1 to 6");
		return 0;
	case 'o':
		settings->output_path = arg;
		return 0;
	case OPTION_PTRACE:
		settings->only_ptrace = true;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp trace_argp = { .options = trace_options, .parser = parse_trace_option };

static void check_usage(const struct operands *operands, const struct target *target,
			const struct report *report)
{
	bool has_command = operands->count > operands->before_dashes;
	if (operands->before_dashes == 0)
		usage_error("name a probe, such as libc:malloc");
	if (has_command == (target->pid != 0))
		usage_error("name one target: -p PID, or a command after --");
	if (report->folded && (report->out.json || report->printer.with_source))
		usage_error("--folded goes with neither --json nor --source");
	if (report->printer.with_source && !report->stacks)
		usage_error("--source needs -s");
}

static void add_requests(struct tracer *tracer, char *const *texts, size_t count)
{
	tracer->requests = must(calloc(count, sizeof(*tracer->requests)));
	tracer->request_count = count;
	for (size_t i = 0; i < count; i++) {
		struct request *request = &tracer->requests[i];
		request->text = texts[i];
		if (is_syscall_probe(texts[i]) &&
		    !syscall_pattern_init(&request->syscall, texts[i]))
			usage_error("'%s' is not syscall:NAME[:entry|:return]", texts[i]);
	}
}

static void tracer_deinit(struct tracer *tracer)
{
	for (size_t i = 0; i < tracer->request_count; i++) {
		syscall_pattern_deinit(&tracer->requests[i].syscall);
		prefix_match_deinit(&tracer->requests[i].by_prefix);
		free(tracer->requests[i].skipped.first);
		free(tracer->requests[i].unresolved.first);
	}
	free(tracer->requests);
	probes_deinit(&tracer->probes);
	report_deinit(&tracer->report);
	if (tracer->report.out.stream != stderr && tracer->report.out.stream != NULL)
		fclose(tracer->report.out.stream);
}

int trace_command(int argc, char **argv)
{
	AUTO_TARGET struct target target = { 0 };
	CLEANUP(tracer_deinit)
	struct tracer tracer = {
		.returns = { .points = &tracer.points, .processor = &tracer.processor },
		.report = { .out.stream = stderr,
			    .printer.out = &tracer.report.out,
			    .max_args = PROC_MAX_ARGS },
	};
	struct report *report = &tracer.report;
	struct settings settings = { .report = report };
	const struct syntax syntax = {
		"PROBE... -p PID\nPROBE... -- COMMAND...",
		"Report calls, returns, USDT probes and system calls as they happen, or count them."
		"\vA PROBE is [MODULE:]FUNCTION[:entry|:return], [MODULE:]FUNCTION+OFFSET, "
		"[MODULE:]FILE:LINE, usdt:[MODULE:]PROVIDER:NAME or "
		"syscall:NAME[:entry|:return], and each name may be a glob. Ctrl-C ends the trace, "
		"and leaves an attached process running.",
		{ { &trace_argp, &settings },
		  { &process_argp, &target },
		  { &output_argp, &report->out },
		  { &frame_argp, &report->printer } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	check_usage(&operands, &target, report);

	if (settings.output_path != NULL)
		report->out.stream = fopen(settings.output_path, "we");
	if (report->out.stream == NULL)
		return complain("cannot write %s: %s", settings.output_path, strerror(errno));

	add_requests(&tracer, operands.words, operands.before_dashes);
	tracer.points.use_uprobes =
		report_only_counts(report) && !settings.only_ptrace && counters_supported();
	return session_run(&tracer, &target,
			   target.pid == 0 ? operands.words + operands.before_dashes : NULL);
}
