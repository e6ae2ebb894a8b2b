/* SPDX-License-Identifier: BSD-2-Clause */
#include "common/options.h"

#include "common/output.h"

#include <ctype.h>
#include <string.h>

#define MAX_SECONDS (366 * 24 * 60 * 60)

static const struct argp_option common_options[] = {
	{ "help", 'h', NULL, 0, "Print this help", -1 },
	/* After an unknown option, argp advises --usage, so that has to work. */
	{ "usage", '?', NULL, OPTION_ALIAS | OPTION_HIDDEN, NULL, -1 },
	{ 0 },
};

struct parse {
	const struct syntax *syntax;
	struct operands operands;
};

static _Noreturn void exit_with_help(const struct argp_state *state)
{
	struct output out = { .stream = stdout };
	argp_state_help(state, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
	exit(output_finish(&out, EXIT_SUCCESS));
}

static error_t parse_common(int key, char *arg, struct argp_state *state)
{
	struct parse *parse = state->input;
	const struct option_group *groups = parse->syntax->groups;

	switch (key) {
	case ARGP_KEY_INIT:
		for (size_t i = 0; i < ARRAY_LEN(parse->syntax->groups) && groups[i].argp; i++)
			state->child_inputs[i] = groups[i].input;
		return 0;
	case ARGP_KEY_ARG:
		/* Operands are gathered in argv itself, in slots that argp has already read. */
		parse->operands.words[parse->operands.count++] = arg;
		if (state->quoted == 0)
			parse->operands.before_dashes++;
		return 0;
	case 'h':
	case '?':
		exit_with_help(state);
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

struct operands parse_arguments(const struct syntax *syntax, int argc, char **argv)
{
	struct argp_child children[ARRAY_LEN(syntax->groups) + 1] = { 0 };
	for (size_t i = 0; i < ARRAY_LEN(syntax->groups); i++)
		children[i].argp = syntax->groups[i].argp;
	const struct argp argp = { .options = common_options,
				   .parser = parse_common,
				   .args_doc = syntax->operands,
				   .doc = syntax->doc,
				   .children = children };

	/* argp takes the name for its messages from the first word. */
	char *command = argv[0];
	char name[64];
	snprintf(name, sizeof(name), "proctool %s", command);
	argv[0] = name;
	argp_err_exit_status = EXIT_USAGE;

	struct parse parse = { syntax, { .words = argv + 1 } };
	int error = argp_parse(&argp, argc, argv, ARGP_IN_ORDER | ARGP_NO_HELP, NULL, &parse);
	argv[0] = command;
	if (error != 0)
		exit(complain("cannot read the command line: %s", strerror(error)));
	parse.operands.words[parse.operands.count] = NULL;
	return parse.operands;
}

void operands_refuse_before_dashes(const struct operands *operands)
{
	if (operands->before_dashes == 0)
		return;
	const char *word = operands->words[0];
	if (word[0] != '\0' && word[strspn(word, "0123456789")] == '\0')
		usage_error("put -p before the process id %s", word);
	usage_error("put -- before the command '%s'", word);
}

char *const *operands_command(const struct operands *operands, bool has_pids)
{
	bool has_command = operands->count > operands->before_dashes;
	if (has_command == has_pids)
		usage_error("name one target: -p PID, or a command after --");
	return has_command ? operands->words + operands->before_dashes : NULL;
}

unsigned parse_positive(const char *text, unsigned max, const char *what)
{
	/* ps pads its numbers with spaces, and one from a file may end in a carriage return. */
	const char *digits = text + strspn(text, " ");
	char *end;
	unsigned long long value = strtoull(digits, &end, 10);
	end += strspn(end, " \t\r\n");
	if (!isdigit((unsigned char)*digits) || *end != '\0' || value == 0 || value > max)
		usage_error("'%s' is not %s", text, what);
	return (unsigned)value;
}

unsigned parse_seconds(const char *text)
{
	return parse_positive(text, MAX_SECONDS, "a whole number of seconds, up to a year");
}
