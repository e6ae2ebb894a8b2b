/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool --core. */
#include "support/cores.h"
#include "tools/run.h"

static struct crash crash;

static bool dump(void)
{
	crash_build("gcc", "crash");
	crash = crash_start("./crash");
	return core_by_death(&crash.process, 0, "dump");
}

TEST(stack_shows_the_fatal_signal_and_its_thread_first)
{
	bool by_kernel = dump();
	const char *text = sh("proctool stack --core dump --source 2>&1");
	REQUIRE_CONTAINS(text, format("thread %d (crash)\n", crash.process.pid));
	REQUIRE_CONTAINS(text, "crash`crash_outer+0x");
	ATF_REQUIRE(strstr(text, "warning") == NULL);
	const char *threads = query("proctool stack --core dump --json",
				    "\"\\(.tid) \\(.signal) \\(.fault_address) \\(.incomplete)\"");
	REQUIRE_PRINTS(threads, "echo %d SIGSEGV 0x1234 null; echo %d null null null", crash.worker,
		       crash.process.pid);
	REQUIRE_PRINTS(format("thread %d: %s by SIGSEGV, nothing is mapped at 0x1234", crash.worker,
			      by_kernel ? "killed" : "stopped"),
		       "proctool stack --core dump | sed -n 1p");
	REQUIRE_CONTAINS(
		text,
		sh("grep -n FAULT \"$FIXTURES/target/crash.c\" | sed 's/:.*//; s/^/crash.c:/'"));
}

TEST(missing_file_is_reported_with_its_build_id_and_found_under_a_sysroot)
{
	dump();
	const char *id = build_id_of("crash");
	sh("mkdir -p \"root$PWD\" && mv crash \"root$PWD\"");
	REQUIRE_CONTAINS(require_failure(0, id, "proctool stack --core dump"), "(file unreadable)");
	REQUIRE_CONTAINS(sh("proctool objects --core dump"), "/crash (not found)");

	const char *filter =
		"select(.object == \"crash\") | \"\\(.missing) \\(.build_id) \\(.found_at)\"";
	REQUIRE_PRINTS(query("proctool objects --core dump --json", filter), "echo true %s null",
		       id);
	REQUIRE_PRINTS(query("proctool objects --core dump --sysroot root --json", filter),
		       "echo false %s \"$(pwd -P)/root$PWD/crash\"", id);
	REQUIRE_CONTAINS(sh("proctool stack --core dump --sysroot root"), "crash`crash_inner+0x");
}

TEST(truncation_and_unverified_files_are_warnings)
{
	dump();
	sh("head -c -100000 dump >cut");
	REQUIRE_CONTAINS(require_failure(0, "cut is truncated", "proctool objects --core cut"),
			 "ADDRESS");

	crash_build("gcc -Wl,--build-id=none", "crash");
	crash = crash_start("./crash");
	core_by_death(&crash.process, 0, "dump");
	REQUIRE_CONTAINS(
		require_failure(0, "no build ID proves", "proctool symbols --core dump a.out"),
		"crash_inner");
	REQUIRE_CONTAINS(sh("proctool objects --core dump"), "/crash (unverified)");
	REQUIRE_PRINTS(query("proctool stack --core dump --json 2>/dev/null",
			     "select(.signal) | .frames[0, -1].unverified"),
		       "echo true; echo null");
}

TEST(wrong_kind_of_target_points_to_the_right_option)
{
	dump();
	require_failure(1, "--core", "proctool symbols -f dump");
	require_failure(2, "--core", "proctool stack -f dump");
	require_failure(2, "--core", "proctool stack dump");
	require_failure(1, "-f", "proctool stack --core crash");
	require_failure(1, "save it to a file",
			"cat dump 2>/dev/null | proctool stack --core /dev/stdin");
	require_failure(2, "only one target", "proctool stack --core dump -p 1");
	require_failure(2, "need -f", "proctool objects --core dump --dlopen x");
	REQUIRE_CONTAINS(sh("proctool stack --core /dev/stdin <dump"), "crash_outer");
}
