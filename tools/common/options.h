/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Parses command lines with argp. Each group of options is defined in the file that uses its
 * values. A command lists the groups that it takes, each with the structure to fill.
 */
#ifndef TOOLS_COMMON_OPTIONS_H
#define TOOLS_COMMON_OPTIONS_H

#include "common/tool.h"

/* Keys for options without a letter. A command numbers its own from OPTION_OF_COMMAND. */
enum {
	OPTION_JSON = 0x100,
	OPTION_SOURCE,
	OPTION_DEBUG_DIR,
	OPTION_DEBUGINFOD,
	OPTION_CORE,
	OPTION_SYSROOT,
	OPTION_LIBRARY_PATH,
	OPTION_DLOPEN,
	OPTION_KERNEL,
	OPTION_VMLINUX,
	OPTION_PTRACE,
	OPTION_OF_COMMAND
};

struct option_group {
	const struct argp *argp;
	void *input;
};

struct syntax {
	const char *operands; /* what follows the options, for --help */
	const char *doc;      /* what --help says before the options, then \v and what follows */
	struct option_group groups[8];
};

struct operands {
	char **words; /* ends with NULL */
	size_t count;
	size_t before_dashes; /* how many came before "--"; all, if there was none */
};

/*
 * Parses a command's arguments, of which the first is its name. It exits after --help and wrong
 * usage. The operands are gathered in `argv`, and end with its NULL.
 */
struct operands parse_arguments(const struct syntax *syntax, int argc, char **argv);

/* For a command that has no operands of its own: exits if there is one before the "--". */
void operands_refuse_before_dashes(const struct operands *operands);

/* Returns the command after the "--", or NULL with -p. Exits if there are both, or neither. */
char *const *operands_command(const struct operands *operands, bool has_pids);

/* Parses a decimal number from 1 to `max`, or exits. `what` completes "'x' is not ...". */
unsigned parse_positive(const char *text, unsigned max, const char *what);

/* The same for the time that -e allows. */
unsigned parse_seconds(const char *text);

#endif
