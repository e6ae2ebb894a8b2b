/* SPDX-License-Identifier: BSD-2-Clause */
/* The options of proctool profile. See profile.h for its other files. */
#include "commands/profile/run.h"
#include "common/options.h"

#define MAX_HERTZ 100000 /* the kernel's CPU clock has no shorter period */

enum {
	OPTION_STACK_SIZE = OPTION_OF_COMMAND
};

static const struct argp_option profile_options[] = {
	{ "pid", 'p', "PID", 0, "Sample this process; may be a list, or be repeated", 0 },
	{ "frequency", 'F', "HERTZ", 0, "Samples for each second on a processor (999)", 0 },
	{ "seconds", 'e', "SECONDS", 0, "End the profile after so long", 0 },
	{ "source", OPTION_SOURCE, NULL, 0, "Add inlined calls, and for pprof source lines", 0 },
	{ "stack-size", OPTION_STACK_SIZE, "KIB", 0,
	  "Copy so much of each stack, up to 63; less loses fewer samples", 0 },
	{ "output", 'o', "FILE", 0,
	  "Write a flame graph to FILE.svg, pprof's format to FILE.pb.gz, or else folded stacks",
	  0 },
	{ 0 },
};

static error_t parse_profile_option(int key, char *arg, struct argp_state *state)
{
	struct profile_settings *settings = state->input;

	switch (key) {
	case 'p':
		pid_list_parse(&settings->pids, arg);
		return 0;
	case 'F':
		settings->hertz = parse_positive(arg, MAX_HERTZ, "a frequency from 1 to 100000");
		return 0;
	case 'e':
		settings->seconds = parse_seconds(arg);
		return 0;
	case OPTION_SOURCE:
		settings->with_source = true;
		return 0;
	case OPTION_STACK_SIZE:
		settings->stack_kib =
			parse_positive(arg, MAX_STACK_KIB, "a number of KiB, up to 63");
		return 0;
	case 'o':
		settings->output_path = arg;
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp profile_argp = { .options = profile_options,
					  .parser = parse_profile_option };

static void settings_deinit(struct profile_settings *settings)
{
	target_deinit(&settings->target);
	free(settings->pids.pids);
}

int profile_command(int argc, char **argv)
{
	CLEANUP(settings_deinit) struct profile_settings settings = { 0 };
	const struct syntax syntax = {
		"-p PID\n-- COMMAND...",
		"Show where processes spend their time on a processor, by sampling the stacks of "
		"their threads and children. They are never stopped."
		"\vWithout -o, a terminal gets the hottest functions, and a pipe or a file gets "
		"folded stacks. Ctrl-C ends the profile and writes it.",
		{ { &profile_argp, &settings }, { &debug_argp, &settings.target } },
	};
	struct operands operands = parse_arguments(&syntax, argc, argv);
	operands_refuse_before_dashes(&operands);
	settings.command = operands_command(&operands, settings.pids.count > 0);
	return profile_run(&settings);
}
