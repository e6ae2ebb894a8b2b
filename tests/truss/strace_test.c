/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool truss against strace. */
#include "tools/run.h"

/* Linux never had these calls, but for vm86, which takes two arguments where strace has five. */
#define UNCOMPARED                                                                                 \
	"afs_syscall|break|epoll_(ctl|wait)_old|ftime|[gs]tty|(get|put)pmsg|lock|mpx|prof|profil|" \
	"security|tuxcall|ulimit|vm86|vserver"

/* Lists the calls for which we show fewer or more arguments than strace has registers. */
static char *differences_in_counts(const char *flags, const char *base)
{
	sh("cc %s -o every_call $FIXTURES/truss/every_call.c", flags);
	sh("strace -qq -e raw=all -o lines ./every_call %s 2>/dev/null", base);
	sh("awk -F'[(]' '/EDOM/ && !/^syscall_/ { print $1, gsub(/0x7e43/, \"\") }' lines | grep "
	   "-Ev '^(" UNCOMPARED ") |#' | sort >theirs");
	sh("proctool truss --ptrace --json -o records -- ./every_call %s", base);
	sh("jq -r 'select(.error == \"EDOM\") | \"\\(.syscall) \\(.args | length)\"' records | "
	   "sort >ours");
	ATF_REQUIRE(strtol(sh("wc -l <theirs"), NULL, 10) > 300);
	return sh("join -a 1 theirs ours | awk '$2 != $3 { print $1 \":\" $3 - $2 }' | xargs");
}

/* A 64-bit number that is split between two registers is one argument. */
TEST(every_call_has_its_number_of_arguments)
{
	ATF_REQUIRE_STREQ("preadv2:-1 pwritev2:-1", differences_in_counts("", "0"));
}

TEST(every_call_has_its_number_of_arguments_32)
{
	ATF_REQUIRE_STREQ(
		"_llseek:-1 fadvise64:-1 fadvise64_64:-2 fallocate:-2 fanotify_mark:-1 "
		"ftruncate64:-1 lookup_dcookie:-1 pread64:-1 preadv:-1 preadv2:-1 pwrite64:-1 "
		"pwritev:-1 pwritev2:-1 readahead:-1 sync_file_range:-2 truncate64:-1",
		differences_in_counts("-m32", "0"));
}

TEST(every_call_of_x32_has_its_number_of_arguments)
{
	ATF_REQUIRE_STREQ("", differences_in_counts("", "0x40000000"));
}

/* How often these are made depends on when a child ends, or on a random number. */
#define VARYING                                                                                    \
	" (wait4|rt_sigreturn|rt_sigprocmask|read|write|brk|getrandom|mmap|munmap|pselect6|exit_"  \
	"group)( |$)"

static void require_same_calls(const char *command)
{
	sh("mkdir strace && strace -ff -s 4096 -o strace/calls %s && $FIXTURES/truss/summarize "
	   "strace/* | grep -Ev '" VARYING "' >theirs",
	   command);
	ATF_REQUIRE(strtol(sh("grep -c 'openat.*ENOENT\\|execve' theirs"), NULL, 10) > 3);

	static const char *const engines[] = { "", "--ptrace" };
	for (size_t i = 0; i < COUNT(engines); i++) {
		sh("proctool truss -f %s -o lines -- %s", engines[i], command);
		REQUIRE_PRINTS("", "$FIXTURES/truss/summarize lines | grep -Ev '" VARYING
				   "' | diff theirs - || true");
	}
}

TEST(pipeline_has_the_same_calls_paths_and_errors)
{
	sh("mkdir folder && touch folder/one folder/two");
	require_same_calls("sh -c 'ls folder missing 2>&1 | sort | cat - absent 2>&1 | wc -l'");
}

TEST(build_has_the_same_calls_paths_and_errors)
{
	sh("mkdir project && printf '#include <stdio.h>\\nint main(void) { return puts(\"\"); }' "
	   ">project/a.c");
	sh("printf 'all:\\n\\tgcc -c a.c\\n\\tgcc a.o\\n\\trm a.o a.out\\n' >project/Makefile");
	require_same_calls("env -u MAKEFLAGS make -s -C project");
}
