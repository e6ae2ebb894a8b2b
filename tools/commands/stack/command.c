/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool stack: what each thread is doing, and its stack. See threads.h. */
#include "commands/stack/threads.h"
#include "common/options.h"

#define DEFAULT_DEPTH 10000
#define MAX_DEPTH     10000000

struct settings {
	size_t max_depth;
	bool groups;
};

enum {
	OPTION_DEPTH = OPTION_OF_COMMAND,
	OPTION_GROUP
};

static const struct argp_option stack_options[] = {
	{ "depth", OPTION_DEPTH, "FRAMES", 0, "Walk at most this far in each thread (10000)", 0 },
	{ "group", OPTION_GROUP, NULL, 0, "Print equal stacks once, under all their threads", 0 },
	{ "file", 'f', "FILE", OPTION_HIDDEN, NULL, 0 },
	{ 0 },
};

static error_t parse_stack_option(int key, char *arg, struct argp_state *state)
{
	struct settings *settings = state->input;

	switch (key) {
	case OPTION_DEPTH:
		settings->max_depth =
			parse_positive(arg, MAX_DEPTH, "a number of frames, up to ten million");
		return 0;
	case OPTION_GROUP:
		settings->groups = true;
		return 0;
	case 'f':
		usage_error("a program's file has no stack; if '%s' is a core, use --core", arg);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp stack_argp = { .options = stack_options, .parser = parse_stack_option };

int stack_command(int argc, char **argv)
{
	AUTO_TARGET struct target target = { 0 };
	struct output out = { .stream = stdout };
	struct frame_printer printer = { .out = &out };
	struct settings settings = { .max_depth = DEFAULT_DEPTH };
	const struct syntax syntax = {
		"(-p PID | --core FILE)",
		"Print each thread's state, system call and stack, the lock that it waits for, and "
		"any deadlock."
		"\vThe process is stopped only while its stacks are read. One that was already "
		"stopped stays so. With --core, the thread that got the fatal signal comes first.",
		{ { &core_argp, &target },
		  { &output_argp, &out },
		  { &frame_argp, &printer },
		  { &stack_argp, &settings } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	if (operands.count > 0)
		usage_error("stack takes only options, not '%s'; use -p PID or --core FILE",
			    operands.words[0]);
	if (!target_is_named(&target))
		usage_error("name a process: -p PID, or --core FILE");

	CLEANUP(threads_deinit) struct threads threads = { 0 };
	if (threads_collect(&threads, &target, settings.max_depth) != EXIT_SUCCESS)
		return EXIT_FAILURE;
	threads_find_deadlocks(&threads);
	printer.handle = target.handle;
	threads.locations = frame_locate(&printer, threads.frames, threads.frame_count);
	if (threads.locations == NULL)
		return complain_of_library();

	int status =
		output_finish(&out, threads_print(&threads, &printer, &target, settings.groups));
	if (status == EXIT_SUCCESS && target.core == NULL)
		threads_explain_generated_code(&threads, target.handle);
	return status;
}
