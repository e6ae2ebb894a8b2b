/* SPDX-License-Identifier: BSD-2-Clause */
/* What proctool truss shows of a call. The fixture says which lines it has to print. */
#include "tools/run.h"

static void build_calls(const char *flags)
{
	sh("cc -D_GNU_SOURCE %s -o calls $FIXTURES/truss/calls.c", flags);
}

static void require_expected_lines(const char *options)
{
	sh("proctool truss %s -o lines -- ./calls >expected", options);
	ATF_REQUIRE(strtol(sh("wc -l <expected"), NULL, 10) > 60);
	REQUIRE_PRINTS("", "grep -Fvxf lines expected || true");
}

TEST(calls_are_decoded_by_both_engines)
{
	build_calls("");
	require_expected_lines("");
	require_expected_lines("--ptrace");
}

TEST(calls_are_decoded_by_both_engines_32)
{
	build_calls("-m32");
	require_expected_lines("");
	require_expected_lines("--ptrace");
}

TEST(json_has_the_arguments_without_quotes)
{
	build_calls("");
	const char *command = "proctool truss --json -- ./calls 2>&1 >/dev/null | cat";
	ATF_REQUIRE_STREQ(
		"[[\"AT_FDCWD\",\"missing\",\"O_RDONLY|O_CLOEXEC\"],-1,\"ENOENT\",true]",
		query(command,
		      "select(.syscall == \"openat\" and .args[1] == \"missing\") | [.args, "
		      ".result, .error, .pid == .tid and .time > 0 and .elapsed > 0] | tojson"));
	REQUIRE_PRINTS("[27,91,50,74,34,10,65533]", "jq -c 'select(.syscall == \"write\" and "
						    ".result == 7) | .args[1] | explode' records");
	REQUIRE_PRINTS("\"new\\nname\"",
		       "jq -r 'select(.args[0] == \"PR_SET_NAME\") | .args[1]' records");
	REQUIRE_PRINTS("[null,null]\n0", "jq -c 'select(.syscall == \"exit_group\") | [.result, "
					 ".error]' records; jq '.exit // empty' records");
}

TEST(bytes_option_cuts_buffers_and_no_paths)
{
	sh("printf abcdefgh >a-long-name; proctool truss -b 3 -o lines -- dd if=a-long-name "
	   "status=none");
	REQUIRE_CONTAINS(sh("cat lines"), "openat(AT_FDCWD, \"a-long-name\", O_RDONLY) = 3\n");
	REQUIRE_CONTAINS(sh("cat lines"), "write(1, \"abc\"..., 8) = 8\n");
	REQUIRE_CONTAINS(sh("head -1 lines"),
			 "/dd\", [\"dd\", \"if=a-long-name\", \"status=none\"], ?) = 0");
	REQUIRE_CONTAINS(sh("proctool truss -b 0 -t write -- echo secret 2>&1 >/dev/null"),
			 "write(1, \"\"..., 7) = 7\n");
}
