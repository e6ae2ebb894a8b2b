/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool objects and proctool symbols. */
#include "tools/run.h"

TEST(objects_agree_with_the_kernel_and_readelf)
{
	struct target puppet = start_puppet("gcc -Wl,--build-id");
	const char *expected =
		format("%s 0x%s %s", sh("readlink /proc/$PID/exe"),
		       sh("head -1 /proc/$PID/maps | cut -d- -f1"), build_id_of("puppet"));
	REQUIRE_PRINTS(query("proctool objects -p $PID --json",
			     "select(.object == \"puppet\") | "
			     "[.path, .address, .build_id] | join(\" \")"),
		       "echo '%s'", expected);

	const char *text = sh("proctool objects -p $PID");
	REQUIRE_CONTAINS(text, build_id_of("puppet"));
	REQUIRE_CONTAINS(text, "symtab");
	REQUIRE_CONTAINS(text, "debug file: /usr/lib/debug/");
	sh("rm puppet && proctool objects -p $PID | grep -q '/puppet (deleted)$'");
	target_stop(&puppet);
}

TEST(object_without_names_says_why)
{
	struct target puppet = start_puppet("gcc -static -s -w");
	REQUIRE_PRINTS(
		query("proctool objects -p $PID --json",
		      "select(.object == \"puppet\") | [.symbols_from, .problem | type] | @tsv"),
		"printf 'null\\tstring'");
	REQUIRE_CONTAINS(sh("proctool objects -p $PID"), "problem: ");
	require_failure(1, "has no symbols", "proctool symbols -p $PID a.out");
	target_stop(&puppet);
}

TEST(offline_options_decide_which_libraries_are_found)
{
	sh("mkdir -p libs root/usr/lib && echo 'int f;' | gcc -shared -o libs/libf.so -xc - && "
	   "cp libs/libf.so libs/libplugin.so && cp libs/libf.so root/usr/lib");
	puppet_build("gcc -Llibs -Wl,--no-as-needed -lf");
	const char *ours = "select(.object | test(\"libf|plugin\")) | \"\\(.path) \\(.missing)\"";

	REQUIRE_CONTAINS(query("proctool objects --json -f puppet", ours), "libf.so true");
	REQUIRE_CONTAINS(sh("proctool objects -f puppet"), "libf.so (not found)");
	REQUIRE_CONTAINS(query("proctool objects --json -f puppet --sysroot root", ours),
			 "usr/lib/libf.so false");
	const char *found =
		query("proctool objects --json -f puppet --library-path libs --dlopen libplugin.so",
		      ours);
	REQUIRE_CONTAINS(found, "libs/libf.so false");
	REQUIRE_CONTAINS(found, "libs/libplugin.so false");
}

TEST(symbols_of_a_file_agree_with_readelf)
{
	puppet_build("gcc");
	sh("proctool symbols -f puppet a.out --json | jq -r 'select(.type == \"func\") | "
	   "\"\\(.address) \\(.size) \\(.binding) \\(.symbol)\"' | sort >ours");
	sh("readelf -sW puppet | awk '$4 == \"FUNC\" && $7 != \"UND\" { sub(/^0*/, \"\", $2); "
	   "printf \"0x%%s 0x%%x %%s %%s\\n\", $2, $3, tolower($5), $8 }' | sort -u >theirs");
	sh("grep -q puppet_static theirs && diff theirs ours >&2");
}

TEST(symbols_of_a_process_have_versions_and_run_time_addresses)
{
	struct target puppet = start_puppet("gcc");
	uint64_t addr = target_ask_addr(&puppet, "dlsym realpath@GLIBC_2.2.5");
	const char *line = sh("proctool symbols -p $PID | grep 'libc.so.6`realpath@GLIBC_2.2.5$'");
	REQUIRE_HEX(addr, strtoull(line, NULL, 16));
	require_failure(1, "libabsent", "proctool symbols -p $PID libabsent");
	target_stop(&puppet);
}

/* An escape sequence, a newline, a quote, a backslash, C1, invalid UTF-8, and then a valid é. */
#define ODD_NAME "$(printf 'a\\033[2J\\n\"\\\\\\302\\233\\377\\355\\240\\200\\303\\251')"

TEST(odd_bytes_in_names_stay_text_and_valid_json)
{
	puppet_build("gcc");
	sh("objcopy --redefine-sym puppet_static=\"" ODD_NAME "\" puppet \"" ODD_NAME "\"");
	const char *escaped = "a\\x1b[2J\\x0a\"\\\\xc2\\x9b\\xff\\xed\\xa0\\x80\u00e9";

	REQUIRE_CONTAINS(sh("proctool symbols -f a* a.out"), format("%s`%s\n", escaped, escaped));
	REQUIRE_CONTAINS(sh("proctool objects -f a*"), format("/%s\n", escaped));
	require_failure(1, "a\\x1b[2J\\x0a", "proctool symbols -f puppet a*");
	REQUIRE_CONTAINS(query("proctool symbols -f a* a.out --json", ".symbol"),
			 "a\033[2J\n\"\\\302\233\ufffd\ufffd\ufffd\ufffd\u00e9\n");
}
