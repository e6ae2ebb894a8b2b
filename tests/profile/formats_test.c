/* SPDX-License-Identifier: BSD-2-Clause */
/* The files of proctool profile, as Chromium and pprof read them. */
#include "profile/busy.h"

#define BROWSER "node \"$FIXTURES/profile/browser.js\" graph.svg "
#define PPROF	"HOME=$PWD go tool pprof "

/* What ends a frame, a line or some markup; a terminal's escape; not UTF-8; not allowed in XML */
#define ODD_NAME  "a;b\n]]></script><x y='&\"\033[1m\xff\xef\xbf\xbf\xc3\xa9 7"
#define ODD_START "a;b\\x0a]]></script><x y='&\"\\x1b[1m\\xff"

/* Gives a function, its program and its thread odd names. */
static void profile_odd_names(const char *file)
{
	busy_build("");
	setenv("NAME", ODD_NAME, 1);
	setenv("SHORT", "t;\n<&\xff", 1);
	sh("objcopy --redefine-sym \"light=$NAME\" busy \"$SHORT\" && "
	   "proctool profile -o %s -- \"./$SHORT\" named \"$SHORT\"",
	   file);
}

TEST(names_stay_text_in_folded_stacks)
{
	profile_odd_names("folded");
	require_share("folded", "^t:\\\\x0a<&\\\\xff;.*;worker;a:b", 50, 100);
	REQUIRE_CONTAINS(sh("cat folded"), ";worker;a:b\\x0a]]></script><x y='&\"\\x1b[1m\\xff"
					   "\xef\xbf\xbf\xc3\xa9_7 ");
}

TEST(names_stay_text_in_a_flame_graph)
{
	profile_odd_names("graph.svg");
	const char *name = ODD_START "\\xef\\xbf\\xbf\xc3\xa9 7";
	setenv("NAME", name, 1);
	const char *text =
		sh(BROWSER "\"click:$NAME\" text:details "
			   "'print:document.querySelectorAll(\"parsererror, x\").length'");
	REQUIRE_CONTAINS(text, format("%s (", name));
	REQUIRE_CONTAINS(text, "%, in t;\\x0a<&\\xff)\n0");
}

TEST(names_stay_text_for_pprof)
{
	profile_odd_names("cpu.pb.gz");
	const char *text = sh(PPROF "-symbolize=none -raw cpu.pb.gz | iconv -f UTF-8 -t UTF-8");
	REQUIRE_CONTAINS(text, ODD_START "\xef\xbf\xbf\xc3\xa9 7");
	REQUIRE_CONTAINS(text, "thread:[t;\\x0a<&\\xff]");
	REQUIRE_CONTAINS(text, format("/t;\\x0a<&\\xff %s", build_id_of("busy")));
}

TEST(pprof_does_not_take_the_brackets_of_a_name_for_a_template)
{
	busy_build("");
	sh("objcopy --redefine-sym 'heavy=py::<module>:(a)' busy && "
	   "proctool profile -o cpu.pb.gz -- ./busy");
	REQUIRE_CONTAINS(sh(PPROF "-top cpu.pb.gz"), " py::<module>:(a)\n");
}

TEST(flame_graph_answers_to_hover_click_and_search)
{
	busy_build("");
	sh("proctool profile -o graph.svg -- ./busy");
	const char *text = sh(BROWSER "width:heavy hover:heavy text:details "
				      "click:light width:light width:heavy "
				      "'click:#reset' width:heavy "
				      "key:/ 'type:^(outer|heavy)$' text:matched "
				      "click:outer key:Escape width:heavy text:matched");
	const char *width = format("%ld", strtol(text, NULL, 10));
	ATF_REQUIRE_MATCH(
		format("^[5-9][0-9]\nheavy \\([0-9]+ samples, [5-9][0-9.]+%%, in busy\\)\n"
		       "100\n0\n%s\n[5-9][0-9.]+%% of all samples match\n%s\n$",
		       width, width),
		text);
	REQUIRE_PRINTS("", "grep -oE '(href|src|url|import)[=( ][^ ]*' graph.svg; :");
}

TEST(flame_graph_is_drawn_without_scripts_and_marks_truncated_stacks)
{
	busy_build("-fomit-frame-pointer");
	sh("proctool profile -o graph.svg -- ./busy deep");
	ATF_REQUIRE_MATCH("^([5-9][0-9]|100)\n[0-9]+ samples in .* s, [0-9]+ .truncated.",
			  sh(BROWSER "noscript 'width:[truncated]' text:figures"));
}

TEST(pprof_reads_values_labels_and_lines)
{
	busy_build("");
	sh("proctool profile --source -F 1000 -o cpu.pb.gz -- sh -c 'echo $$ >pid; exec ./busy'");
	const char *raw = sh(PPROF "-symbolize=none -raw cpu.pb.gz");
	REQUIRE_CONTAINS(raw, "PeriodType: cpu nanoseconds\nPeriod: 1000000\n");
	REQUIRE_CONTAINS(raw, "samples/count cpu/nanoseconds\n");
	REQUIRE_CONTAINS(raw, format("pid:[%s] tid:[%s]", sh("cat pid"), sh("cat pid")));
	ATF_REQUIRE_MATCH(" ([0-9]+) +\\1000000: ", raw);

	const char *line = sh("grep -n 'the hot line' \"$FIXTURES/profile/busy.c\" | cut -d: -f1");
	ATF_REQUIRE_MATCH(format("spin [^ ]*/busy.c:%s[^\n]*\n +heavy ", line), raw);
	ATF_REQUIRE_MATCH("cum%\n[^\n]* spin \\(inline\\)\n", sh(PPROF "-top cpu.pb.gz"));
}

/* The profiled copy is stripped, so each name that pprof prints is its own finding. */
TEST(pprof_names_the_addresses_of_a_stripped_program)
{
	busy_build("-fomit-frame-pointer");
	sh("cp busy unstripped && strip busy");
	sh("proctool profile -o cpu.pb.gz -- sh -c './busy deep; ./busy' && mv unstripped busy");
	const char *traces = sh(PPROF "-traces cpu.pb.gz");
	REQUIRE_CONTAINS(traces, format("File: busy\nBuild ID: %s\n", build_id_of("busy")));
	ATF_REQUIRE_MATCH(" heavy\n +outer\n", traces);
	ATF_REQUIRE_MATCH(" deep\n +\\[truncated\\]\n", traces);
}

/* With lld, an address is not at its offset in the file, and code does not start a page. */
TEST(mapping_leads_from_an_address_to_its_offset_in_the_file)
{
	busy_build("-fuse-ld=lld");
	sh("proctool profile -o cpu.pb.gz -- sh -c './busy deep; ./busy'");
	sh(PPROF "-symbolize=none -raw cpu.pb.gz >raw");
	const char *mapping = "sed -n '/^Mappings/ { n; p }' raw | cut -d' ' -f2 | cut -d/ -f";
	uint64_t start = strtoull(sh("%s1", mapping), NULL, 16);
	uint64_t limit = strtoull(sh("%s2", mapping), NULL, 16);
	uint64_t offset = strtoull(sh("%s3", mapping), NULL, 16);
	uint64_t addr = strtoull(sh("awk '$4 == \"outer\" { print $2; exit }' raw"), NULL, 16);
	ATF_REQUIRE(addr >= start && addr < limit);

	/* A caller's address is the last byte of its call. */
	const char *next = sh("objdump -dF --disassemble=outer busy | "
			      "awk '/call.*<heavy>/ { getline; print $1 }'");
	const char *outer = sh("objdump -dF --disassemble=outer busy | "
			       "sed -n 's/^[0-9a-f]* <outer> (File Offset: //p'");
	REQUIRE_HEX(strtoull(outer, NULL, 16) + strtoull(next, NULL, 16) -
			    nm_value("busy", "outer") - 1,
		    addr - start + offset);
}
