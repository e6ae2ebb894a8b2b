/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool resolve. */
#include "tools/run.h"

#define WITH_CALLS "gcc -O2 -g \"$FIXTURES/tools/calls.c\""

TEST(sites_in_a_process_agree_with_dlsym)
{
	struct target puppet = start_puppet("gcc");
	REQUIRE_PRINTS(query("proctool resolve -p $PID --json libc:malloc libc:strlen",
			     "\"\\(.object) \\(.kind) \\(.address)\""),
		       "echo libc.so.6 function %#" PRIx64 "; echo libc.so.6 ifunc %#" PRIx64,
		       target_ask_addr(&puppet, "dlsym malloc"),
		       target_ask_addr(&puppet, "dlsym strlen"));
	target_stop(&puppet);
}

TEST(text_ends_with_the_path_and_offset_for_a_uprobe)
{
	puppet_build("gcc -no-pie");
	const char *offset = sh("objdump -dF puppet | sed -n 's/.* <main> (File Offset: "
				"\\(.*\\)):/\\1/p' | grep .");
	const char *line = sh("proctool resolve -f puppet a.out:main");
	REQUIRE_HEX(nm_value("puppet", "main"), strtoull(line, NULL, 16));
	REQUIRE_CONTAINS(line, "puppet`main  ");
	REQUIRE_CONTAINS(line, format("/puppet:%s", offset));
}

TEST(indirect_function_in_a_file_has_no_address)
{
	puppet_build("gcc");
	REQUIRE_PRINTS(query("proctool resolve -f puppet --json libc:strlen",
			     "\"\\(.kind) \\(.address) \\(.file_offset)\""),
		       "echo unresolved null null");
}

TEST(from_follows_the_loader)
{
	sh("echo 'int getpid(void) { return 1; }' | gcc -shared -o first.so -xc -");
	puppet_build("gcc");
	struct target puppet = puppet_start("env LD_PRELOAD=./first.so ./puppet");
	export_pid(puppet.pid);
	REQUIRE_PRINTS(query("proctool resolve -p $PID --json --from a.out getpid",
			     "\"\\(.object) \\(.address)\""),
		       "echo first.so %#" PRIx64, target_ask_addr(&puppet, "own getpid"));
	target_stop(&puppet);
}

TEST(usdt_site_has_its_provider_and_arguments)
{
	puppet_build(WITH_CALLS);
	REQUIRE_PRINTS(
		query("proctool resolve -f puppet --json 'usdt:fixture:*'",
		      "\"\\(.kind) \\(.provider) \\(.symbol) \\(.args)\""),
		"echo usdt fixture announced $(readelf -n puppet | sed -n 's/.*Arguments://p')");
}

TEST(bad_probe_fails_and_the_others_are_still_answered)
{
	puppet_build("gcc");
	REQUIRE_CONTAINS(
		require_failure(1, "puppet_static",
				"proctool resolve -f puppet a.out:puppet_statik a.out:main"),
		"puppet`main");
	require_failure(1, "libabsent", "proctool resolve -f puppet libabsent:main");
	require_failure(2, "a:b:c:d", "proctool resolve -f puppet a:b:c:d");
	require_failure(2, "name a probe", "proctool resolve -f puppet");
}
