/* SPDX-License-Identifier: BSD-2-Clause */
/* The debugger of docs/debuggers.md. */
#include "control/subjects.h"

TEST(debugger_of_the_guide_does_what_it_says)
{
	example_build("debug");
	sh("cp \"$FIXTURES/control/ledger.c\" . && gcc -g -pthread -o ledger ledger.c");
	const char *said =
		sh("printf '%%s\\n' 'break ledger.c:12' continue where 'print deposits' step "
		   "'watch balance' continue 'print balance' continue 'print deposits' continue "
		   "continue discard 'print missing' 'break missing' continue | ./debug ./ledger "
		   "2>errors | "
		   "sed -E 's/[+]?0x[0-9a-f]+ ?//; s|at .*/| |; /^  (deposit|save) |^[^ ]/!d' | tr "
		   "'\\n' ,");
	ATF_REQUIRE_STREQ("  deposit ledger.c:12,  deposit ledger.c:12,  save ledger.c:17,"
			  "deposits = 1,  deposit ledger.c:12,"
			  "was written,  deposit ledger.c:13,balance = 5,"
			  "  deposit ledger.c:12,deposits = 2,was written,  deposit ledger.c:13,"
			  "Terminated,exited with 12,",
			  said);
	ATF_REQUIRE_STREQ("2", sh("wc -l <errors"));
}

TEST(guide_quotes_its_debugger_as_it_is)
{
	sh("cd \"$SOURCE_DIR/docs\" && sed -n '/^```c$/,/^```$/{/^```/!p}' debuggers.md "
	   ">\"$OLDPWD/quoted\"");
	sh("test -s quoted");
	ATF_REQUIRE_STREQ("",
			  sh("grep -vxFf \"$SOURCE_DIR/docs/examples/debug.c\" quoted || true"));
}
