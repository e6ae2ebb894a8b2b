/* SPDX-License-Identifier: BSD-2-Clause */
/* What all commands share: help, wrong usage, bad targets, failed writes and completion. */
#include "tools/run.h"

#define COMMANDS "$(proctool --help | sed -n 's/^  \\([a-z][a-z]*\\) .*/\\1/p')"

TEST(version_is_that_of_the_release)
{
	REQUIRE_PRINTS(sh("sed -n 's/^VERSION := /proctool /p' \"$SOURCE_DIR/Makefile\""),
		       "proctool --version");
}

TEST(each_command_has_help_whose_options_are_in_the_manual)
{
	REQUIRE_CONTAINS(sh("echo " COMMANDS), "objects symbols");
	sh("for command in " COMMANDS "; do proctool $command --help >help && "
	   "grep -q \"^Usage: proctool $command \" help && cat help >>all || exit; done");
	sh("mandoc -Tascii \"$SOURCE_DIR/docs/man/proctool.1\" | sed 's/.\\x08//g' >manual");
	REQUIRE_PRINTS("", "grep -oE -- '--[a-z-]+' all | sort -u | while read -r option; do "
			   "grep -q -- $option manual || echo $option; done");
}

TEST(wrong_usage_exits_with_2)
{
	require_failure(2, "name a command", "proctool");
	require_failure(2, "'object' is not a command", "proctool object");
	require_failure(2, "-p PID or -f FILE", "proctool objects");
	require_failure(2, "only one target", "proctool objects -p 1 -f /bin/sh");
	require_failure(2, "not 'extra'", "proctool objects -p 1 extra");
	require_failure(2, "need -f", "proctool objects -p 1 --sysroot /");
	require_failure(2, "DEBUGINFOD_URLS", "proctool objects -p 1 --debuginfod");
	REQUIRE_CONTAINS(sh("proctool objects --bogus 2>&1; [ $? = 2 ]"), "--bogus");
}

TEST(pid_must_be_a_positive_number)
{
	static const char *const bad[] = { "", "0", "-1", "12x", "0x10", "4294967297" };
	for (size_t i = 0; i < COUNT(bad); i++)
		require_failure(2, "is not a process id",
				format("proctool objects -p '%s'", bad[i]));
}

TEST(bad_target_exits_with_1_and_names_the_cause)
{
	sh("echo text >not-elf && mkfifo fifo");
	require_failure(1, "2147483647", "proctool objects -p 2147483647");
	require_failure(1, "No such file", "proctool objects -f absent");
	require_failure(1, "ELF", "proctool objects -f not-elf");
	require_failure(1, "regular file", "proctool objects -f fifo");
}

/* LeakSanitizer also fails with the /proc of another namespace, so it is turned off. */
ROOT_TEST(proc_of_another_pid_namespace_is_refused)
{
	struct target puppet = start_puppet("gcc");
	setenv("ASAN_OPTIONS", "detect_leaks=0", 1);
	require_failure(1, "pid namespace", "unshare --pid --fork proctool objects -p $PID");
	target_stop(&puppet);
}

TEST(failed_write_is_a_failure)
{
	require_failure(1, "No space left", "proctool --help >/dev/full");
	require_failure(1, "No space left", "proctool objects --help >/dev/full");
	require_failure(1, "No space left", "proctool objects -f /bin/sh >/dev/full");
	require_failure(1, "No space left", "proctool symbols -f /bin/sh >/dev/full");
	require_failure(1, "cannot write", "proctool objects -f /bin/sh >&-");
}

TEST(closed_pipe_ends_even_an_endless_command)
{
	REQUIRE_PRINTS("", "{ yes 0 | proctool addr -f /bin/sh | head -1 >/dev/null; } 2>&1");
	sh("yes 0 | (trap '' PIPE; proctool addr -f /bin/sh 2>stderr; echo $? >status) | head -1");
	REQUIRE_PRINTS("proctool: cannot write the output: Broken pipe\n1", "cat stderr status");
}

static char *complete(const char *line)
{
	return sh("bash -c '. /usr/share/bash-completion/bash_completion; "
		  ". \"$SOURCE_DIR/tools/proctool.bash\"; COMP_LINE=$1; COMP_POINT=${#1}; "
		  "COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); "
		  "_proctool proctool; echo \"${COMPREPLY[*]}\"' - '%s'",
		  line);
}

TEST(bash_completes_commands_options_and_modules)
{
	REQUIRE_PRINTS(complete("proctool sy"), "echo symbols");
	REQUIRE_PRINTS(complete("proctool objects --de"), "echo --debug-dir --debuginfod");
	REQUIRE_PRINTS(complete("proctool gdbserver --r"), "echo --randomize");
	REQUIRE_PRINTS(complete("proctool profile --f"), "echo --frequency");
	REQUIRE_PRINTS(complete("proctool truss -t read,getpp"), "echo read,getppid");
	REQUIRE_PRINTS(complete("proctool symbols -f /bin/sh libc"), "echo libc.so.6");
}
