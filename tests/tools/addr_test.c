/* SPDX-License-Identifier: BSD-2-Clause */
/* proctool addr. */
#include "tools/run.h"

#define WITH_CALLS "gcc -O2 -g -Wl,--build-id \"$FIXTURES/tools/calls.c\""
#define NAME	   "\"\\(.symbol) \\(.offset) \\(.reason)\""

/* Builds ./puppet, and puts main's address in $MAIN, as bare digits. */
static uint64_t build(void)
{
	puppet_build(WITH_CALLS);
	uint64_t addr = nm_value("puppet", "main");
	setenv("MAIN", format("%" PRIx64, addr), 1);
	return addr;
}

TEST(address_in_a_process_is_named_in_text_and_json)
{
	struct target puppet = start_puppet("gcc -Wl,--build-id");
	uint64_t addr = target_ask_addr(&puppet, "own puppet_static");
	const char *command = format("proctool addr -p $PID %" PRIx64, addr + 4);

	REQUIRE_PRINTS(format("0x%016" PRIx64 "  puppet`puppet_static+0x4", addr + 4), "%s",
		       command);
	REQUIRE_PRINTS(
		query(format("%s --json", command),
		      "[.address, .object, .symbol, .offset, .start, .size, .build_id, "
		      ".file_offset, .reason] | map(tostring) | join(\" \")"),
		"printf '%#" PRIx64 " puppet puppet_static 0x4 %#" PRIx64 " %%#x %s %#" PRIx64
		" null' 0x$(nm -S puppet | awk '$4 == \"puppet_static\" { print $2 }')",
		addr + 4, addr, build_id_of("puppet"), nm_value("puppet", "puppet_static") + 4);
	target_stop(&puppet);
}

TEST(unnamed_address_has_a_reason_and_is_no_failure)
{
	uint64_t addr = build();
	sh("strip puppet");
	REQUIRE_PRINTS(
		query(format("proctool addr -f puppet --json %" PRIx64 " ffffffff00", addr + 1),
		      "\"\\(.symbol) \\(.start) \\(.reason)\""),
		"printf 'null 0x%%s not covered\\nnull null unmapped' $MAIN");
}

TEST(input_is_read_however_it_was_typed_or_saved)
{
	static const char *const inputs[] = {
		"printf '%s\\n0x%s\\n' $MAIN $MAIN",
		"printf '0X%s\\n00000000000000000000%s' $MAIN $MAIN | tr a-f A-F",
		"printf '\\357\\273\\277%s\\r\\n\\r\\n \\t%s \\r\\n' $MAIN $MAIN",
		"printf '%s\\r%s\\302\\240\\r' $MAIN $MAIN",
		"printf '%s %s\\n' $MAIN $MAIN",
		"printf '%s\\r\\n%s\\r\\n' $MAIN $MAIN | iconv -t UTF-16",
		"printf '\\357\\273\\277%s\\n%s\\n' $MAIN $MAIN | iconv -f UTF-8 -t UTF-16BE",
	};
	build();
	for (size_t i = 0; i < COUNT(inputs); i++)
		REQUIRE_PRINTS("puppet`main\npuppet`main",
			       "%s | proctool addr -f puppet >answers && cut -c21- answers",
			       inputs[i]);
}

TEST(malformed_argument_is_wrong_usage)
{
	static const char *const bad[] = { "",	    "0x",	 "main", "-1",
					   "12g",   "1 2",	 "1.5",	 "1:ret",
					   "12+34", "aabbccdd+", "1e+5", "10000000000000000" };
	for (size_t i = 0; i < COUNT(bad); i++) {
		const char *output =
			require_failure(2, format("'%s'", bad[i]),
					format("proctool addr -f /bin/sh -- 0 '%s'", bad[i]));
		ATF_REQUIRE_STREQ("", output);
	}
	require_failure(2, "BUILDID+FILEOFFSET", "proctool addr 1000");
}

TEST(malformed_line_is_answered_in_its_turn)
{
	static const char *const bad[] = { "oops", "1\\0002", "%0100000d" };
	build();
	for (size_t i = 0; i < COUNT(bad); i++) {
		require_failure(1, "line 3: ",
				format("printf \"$MAIN\\r\\n\\r\\n%s\\n$MAIN\\n\" | "
				       "proctool addr -f puppet --json",
				       bad[i]));
		REQUIRE_PRINTS("main\nmalformed\nmain", "jq -r '.symbol // .reason' stdout");
	}
}

TEST(long_input_is_answered_in_order)
{
	build();
	sh("awk 'BEGIN { for (i = 0; i < 50000; i++) printf \"0x%%x\\n\", i * 7919 %% 20000 }' "
	   ">in");
	sh("proctool addr -f puppet --json <in | jq -r .address | cmp - in");
}

static uint64_t load(struct target *puppet, const char *name)
{
	sh("echo 'void %s(void) {}' | gcc -shared -o %s.so -xc -", name, name);
	target_ask_addr(puppet, "dlopen ./%s.so", name);
	return target_ask_addr(puppet, "dlsym %s", name);
}

TEST(coprocess_answers_each_line_and_follows_its_target)
{
	struct target puppet = start_puppet("gcc");
	struct target tool = target_start("proctool addr -p $PID");

	uint64_t first = load(&puppet, "aaa");
	REQUIRE_CONTAINS(target_ask(&tool, "%" PRIx64, first), "aaa.so`aaa");
	REQUIRE_CONTAINS(target_ask(&tool, "oops"), "malformed");
	target_ask_addr(&puppet, "dlclose");
	uint64_t second = load(&puppet, "bbb");
	REQUIRE_CONTAINS(target_ask(&tool, "%" PRIx64, second), "bbb.so`bbb");

	target_stop(&puppet);
	sh("rm bbb.so");
	REQUIRE_CONTAINS(target_ask(&tool, "%" PRIx64, second), "bbb.so`bbb");
	target_stop(&tool);
}

TEST(return_address_is_looked_up_inside_its_call)
{
	build();
	setenv("END",
	       sh("nm -S puppet | grep ' ends_in_call$' | "
		  "{ read -r start size _; printf %%x $((0x$start + 0x$size)); }"),
	       1);
	sh("! proctool addr -f puppet $END | grep ends_in_call");
	sh("proctool addr -f puppet $END:return | grep -q '`ends_in_call+'");
	sh("echo $END | proctool addr -f puppet --return | grep -q '`ends_in_call+'");
}

static char *line_of(const char *mark)
{
	return sh("grep -n %s \"$FIXTURES/tools/calls.c\" | cut -d: -f1", mark);
}

TEST(source_gives_the_line_and_the_inlined_calls)
{
	build();
	const char *command =
		format("proctool addr -f puppet --source %" PRIx64, nm_value("puppet", "outer"));
	REQUIRE_PRINTS(
		query(format("%s --json", command),
		      "[.symbol, .line, (.inlined[] | .function, .call_line)] | join(\" \")"),
		"echo outer %s inner %s", line_of("INNER"), line_of("OUTER"));
	const char *text = sh("%s", command);
	REQUIRE_CONTAINS(text, format("calls.c:%s\n", line_of("INNER")));
	REQUIRE_CONTAINS(text, format("in inner, inlined at %s/tools/calls.c:%s",
				      getenv("FIXTURES"), line_of("OUTER")));
}

/* Moves the puppet's names to ./debug, and puts main's BUILDID+FILEOFFSET in $SAVED. */
static void split_debug_data(void)
{
	const char *id = build_id_of("puppet");
	sh("mkdir -p debug/.build-id/%.2s && objcopy --only-keep-debug puppet "
	   "debug/.build-id/%.2s/%s.debug && strip puppet",
	   id, id, id + 2);
	setenv("SAVED", format("%s+%s", id, getenv("MAIN")), 1);
}

TEST(build_id_and_offset_need_no_target)
{
	build();
	REQUIRE_PRINTS(
		query(format("proctool addr -f puppet --json %s+$MAIN", build_id_of("puppet")),
		      NAME),
		"echo main 0x0 null");
	split_debug_data();
	REQUIRE_PRINTS(query("proctool addr -f puppet --debug-dir debug --json $MAIN", NAME),
		       "echo main 0x0 null");
	sh("rm puppet");
	REQUIRE_PRINTS(
		query("echo $SAVED | tr a-f A-F | proctool addr --debug-dir debug --json", NAME),
		"echo main 0x0 null");

	require_failure(1, "00112233",
			"proctool addr --debug-dir debug --json "
			"00112233+1 $SAVED 00112233+2");
	REQUIRE_PRINTS("file unreadable\nmain\nfile unreadable",
		       "jq -r '.symbol // .reason' stdout");
}

TEST(debuginfod_is_off_until_asked_for_and_shows_progress_on_a_terminal)
{
	build();
	split_debug_data();
	const char *id = build_id_of("puppet");
	sh("mkdir -p server/buildid/%s && mv debug/.build-id/*/* server/buildid/%s/debuginfo", id,
	   id);
	setenv("DEBUGINFOD_URLS", sh("echo \"file://$PWD/server\""), 1);
	setenv("DEBUGINFOD_CACHE_PATH", sh("echo \"$PWD/cache\""), 1);

	REQUIRE_CONTAINS(sh("proctool addr -f puppet $MAIN"), "not covered");
	const char *plain = sh("proctool addr -f puppet --debuginfod=30 $MAIN 2>&1");
	REQUIRE_CONTAINS(plain, "puppet`main");
	ATF_REQUIRE(strstr(plain, "Downloading") == NULL);

	sh("rm -r cache");
	const char *screen = sh("script -qec 'proctool addr --debuginfod $SAVED' /dev/null");
	REQUIRE_CONTAINS(screen, "Downloading");
	REQUIRE_CONTAINS(screen, "\r\033[K0x");
	REQUIRE_CONTAINS(screen, "`main");
}
