/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool: looks inside processes, core files and ELF files. This file chooses the command. */
#include "common/descriptors.h"
#include "common/output.h"
#include "common/tool.h"

#include <string.h>

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "objects", objects_command, "list the program and its libraries" },
	{ "symbols", symbols_command, "list symbols in address order" },
	{ "addr", addr_command, "turn addresses into names and source lines" },
	{ "resolve", resolve_command, "turn probes into addresses and file offsets" },
	{ "stack", stack_command, "print the stack of every thread" },
	{ "trace", trace_command, "report or count calls, returns and system calls" },
	{ "truss", truss_command, "print system calls with their arguments and results" },
	{ "lockstat", lockstat_command, "show how long threads wait for locks, or hold them" },
	{ "profile", profile_command, "sample stacks, to show where processor time goes" },
	{ "gdbserver", gdbserver_command, "let gdb debug a process" },
};

static int print_help(void)
{
	puts("Usage: proctool COMMAND [OPTION...] [ARGUMENT...]\n"
	     "Look inside a process (-p PID), a core (--core FILE) or an ELF file (-f FILE).\n");
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		printf("  %-11s%s\n", commands[i].name, commands[i].summary);
	puts("\n  -h, --help     print this help; after a command, print that command's\n"
	     "  -V, --version  print the version\n\n"
	     "The manual is proctool(1).");
	return EXIT_SUCCESS;
}

static int print_version(void)
{
	printf("proctool %s\n", proc_version());
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	if (argc == 0)
		usage_error("name a command; 'proctool --help' lists them");
	if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0)
		return print_help();
	if (strcmp(argv[0], "--version") == 0 || strcmp(argv[0], "-V") == 0)
		return print_version();

	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (strcmp(argv[0], commands[i].name) == 0)
			return commands[i].run(argc, argv);
	usage_error("'%s' is not a command; 'proctool --help' lists them", argv[0]);
}

int main(int argc, char **argv)
{
	descriptors_reserve_standard();

	/* Without a buffer, each piece of an error message would be a separate write. */
	setvbuf(stderr, NULL, _IOLBF, 0);

	int status = run(argc - 1, argv + 1);
	struct output out = { .stream = stdout };
	return output_finish(&out, status);
}
