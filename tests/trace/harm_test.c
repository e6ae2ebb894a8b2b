/* SPDX-License-Identifier: BSD-2-Clause */
/* Targets that copy their code, and a tracer that is killed together with its controller. */
#include "trace/tracing.h"

static void build_copier(void)
{
	sh("gcc -O1 -D_GNU_SOURCE -pthread -o copier \"$FIXTURES/control/copier.c\"");
}

TEST(calls_of_copied_and_remapped_code_are_counted)
{
	build_copier();
	for (size_t i = 0; i < COUNT(engines); i++) {
		trace(0,
		      format("-c %s polynomial -- ./copier call copy call fork busy map call move "
			     "call",
			     engines[i]));
		REQUIRE_RECORDS("polynomial*40");
		trace(0,
		      format("-c %s polynomial -- ./copier shared call writable call", engines[i]));
		REQUIRE_RECORDS("polynomial*20");
		trace(0, format("-c %s polynomial -- ./copier split move call", engines[i]));
		REQUIRE_RECORDS("polynomial*10");
	}
}

TEST(calls_that_escape_make_the_trace_fail)
{
	build_copier();
	trace(1, "-c --ptrace polynomial -- ./copier call busy raw call");
	REQUIRE_CONTAINS(sh("cat stderr"), "hits may be missing");
	for (size_t i = 0; i < COUNT(engines); i++) {
		/* The third gets no debug register. The next scan must not say so again. */
		trace(1, format("-c %s polynomial -- ./copier shared shared shared call map",
				engines[i]));
		ATF_REQUIRE_MATCH("^[^\n]*hits in the copy are missing \\(at 0x[0-9a-f]+\\)$",
				  sh("grep 'in the copy' stderr"));
		trace(1, format("-c %s polynomial -- ./copier call discard call", engines[i]));
		REQUIRE_CONTAINS(sh("cat stderr"), "hits may be missing");
		trace(1, format("-c %s polynomial -- ./copier call discard call exec", engines[i]));
		REQUIRE_CONTAINS(sh("cat stderr"), "hits may be missing");
	}
}

TEST(node_may_move_its_code_to_huge_pages)
{
	sh("echo 'fs = require(\"fs\"); for (let i = 0; i < 500; i++) fs.accessSync(\".\")' "
	   ">access.js");
	for (size_t i = 0; i < COUNT(engines); i++) {
		trace(0, format("-c %s '*:uv_fs_access' -- node --use-largepages=silent access.js",
				engines[i]));
		ATF_REQUIRE(strtoul(sh("jq -s 'map(.count) | add' records"), NULL, 10) >= 500);
	}
}

/* gdb's child is made by vfork(), and asks to be traced. */
TEST(debugger_can_start_its_child)
{
	static const char *const probes[] = { "syscall:getppid", "libc:ptrace" };
	for (size_t i = 0; i < COUNT(probes); i++)
		REQUIRE_CONTAINS(
			trace(0, format("-c --ptrace %s -- gdb -nx -batch -ex run /bin/true",
					probes[i])),
			"exited normally");
}

TEST(trace_of_system_calls_may_be_killed_with_its_controller)
{
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	struct target tracer =
		target_start("proctool trace -o records syscall:write -p %d", puppet.pid);
	while (*sh("cat records 2>/dev/null; :") == '\0')
		target_ask_addr(&puppet, "heap");
	for (int calls = 0; calls < 1100; calls += 2)
		target_ask_addr(&puppet, "heap");
	REQUIRE_CONTAINS(sh("head -1 records"), "syscall:write");

	sh("kill -KILL $(sed -n 's/^TracerPid:.//p' /proc/%d/status) %d", puppet.pid, tracer.pid);
	target_stop(&tracer);
	ATF_REQUIRE(target_ask_addr(&puppet, "dlopen libm.so.6") != 0);
	target_stop(&puppet);
}
