/* SPDX-License-Identifier: BSD-2-Clause */
/* FILE:LINE. gdb says where a line is, and the fixture's source how often it runs. */
#include "probe/sites.h"

#define SOURCES "\"$FIXTURES/code\""

static void build(const char *compiler, const char *linker)
{
	sh("rm -f app; mkdir -p src && cp " SOURCES "/lines.cc " SOURCES "/weigh.h src && "
	   "%s -ffunction-sections -c src/lines.cc -o first.o && "
	   "%s -ffunction-sections -c src/lines.cc -o second.o -DSECOND_UNIT && "
	   "gcc -Wl,--gc-sections %s -o app first.o second.o",
	   compiler, compiler, linker);
}

/* Returns "FILE:LINE" for the line that has a tag. */
static const char *line_of(const char *tag)
{
	return sh("cd src && grep -Hn '@%s ' * | cut -d: -f1,2", tag);
}

static const char *addresses_of(struct proc_handle *handle, const char *probe)
{
	struct sites sites = sites_of(handle, format("a.out:%s", probe));
	const char *list = "";
	for (size_t i = 0; i < sites.count; i++) {
		ATF_REQUIRE_EQ(PROC_SITE_LINE, sites.at[i].kind);
		list = format("%s%" PRIx64 " ", list, sites.at[i].addr);
	}
	return list;
}

/*
 * Each of gdb's places must be one of ours. gdb 13 misses some, such as those in a template that
 * gcc has optimized, so the source says how many there are in all.
 */
static void compare_with_gdb(const char *compiler, const char *linker)
{
	static const struct {
		const char *tag;
		size_t places;
	} lines[] = { { "inlined", 3 }, { "macro", 1 }, { "pieces", 1 }, { "template", 2 } };
	build(compiler, linker);
	const char *commands = "";
	for (size_t i = 0; i < COUNT(lines); i++)
		commands = format("%s -ex 'break %s'", commands, line_of(lines[i].tag));
	sh("gdb -nx -batch %s -ex 'info breakpoints' app >breakpoints", commands);

	struct proc_handle *handle = open_file("app");
	for (size_t i = 0; i < COUNT(lines); i++) {
		const char *tag = lines[i].tag;
		struct sites sites = sites_of(handle, format("a.out:%s", line_of(tag)));
		ATF_REQUIRE_MSG(sites.count == lines[i].places, "%s %s: @%s has %zu sites",
				compiler, linker, tag, sites.count);
		char *places = sh(
			"sed -n 's/^%zu[. ].* y  *\\(0x[0-9a-f]*\\) .*/\\1/p' breakpoints", i + 1);
		ATF_REQUIRE(*places != '\0' || strcmp(tag, "template") == 0);
		for (uint64_t addr; (addr = strtoull(places, &places, 16)) != 0;)
			ATF_REQUIRE_MSG(site_at(sites, addr) != NULL, "%s %s: @%s lacks %#" PRIx64,
					compiler, linker, tag, addr);
	}
	refusal(handle, NULL, format("a.out:%s", line_of("discarded")), ENOENT);
	proc_free(handle);
}

TEST(places_are_those_of_gdb_with_gcc)
{
	compare_with_gdb("g++ -O0 -gdwarf-4", "");
	compare_with_gdb("g++ -O0 -gdwarf-5", "-fuse-ld=gold");
	compare_with_gdb("g++ -O2 -gdwarf-4", "-fuse-ld=lld");
	compare_with_gdb("g++ -O2 -gdwarf-5", "");
	compare_with_gdb("g++ -O2 -g -m32", "-m32");
}

TEST(places_are_those_of_gdb_with_clang)
{
	compare_with_gdb("clang++ -O0 -gdwarf-4", "-fuse-ld=lld");
	compare_with_gdb("clang++ -O0 -gdwarf-5", "");
	compare_with_gdb("clang++ -O2 -gdwarf-4", "");
	compare_with_gdb("clang++ -O2 -gdwarf-5", "-fuse-ld=lld");
}

TEST(each_run_of_a_statement_hits_one_site)
{
	static const char *const compilers[] = { "g++ -g -O0", "g++ -g -O2", "clang++ -g -O0" };
	static const char *const runs[][2] = {
		{ "inlined", "5" }, { "template", "3" }, { "body", "15" },    { "macro", "2" },
		{ "pieces", "2" },  { "cold", "1" },	 { "unrolled", "8" }, { "call", "2" },
	};
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build(compilers[i], "");
		const char *probes = "";
		for (size_t j = 0; j < COUNT(runs); j++)
			probes = format("%s a.out:%s", probes, line_of(runs[j][0]));
		sh("proctool trace -c -o counts %s -- ./app", probes);
		for (size_t j = 0; j < COUNT(runs); j++) {
			const char *count =
				sh("awk '/%s$/ { print $1 }' counts", line_of(runs[j][0]));
			ATF_REQUIRE_MSG(strcmp(runs[j][1], count) == 0, "%s: @%s was hit %s times",
					compilers[i], runs[j][0], count);
		}
	}
}

TEST(runs_are_counted_without_markers)
{
	static const char *const compilers[] = { "clang -O2", "gcc -O2 -flto",
						 "gcc -O2 -gno-statement-frontiers" };
	static const char *const runs[] = { "1", "11", "3" };
	sh("mkdir src && cp " SOURCES "/passes.c src");
	for (size_t i = 0; i < COUNT(compilers); i++) {
		sh("%s -g -o app src/passes.c", compilers[i]);
		for (size_t j = 0; j < COUNT(runs); j++) {
			sh("proctool trace -c -o counts a.out:%s -- ./app", line_of(runs[j]));
			const char *count = sh("awk '/passes.c/ { print $1 }' counts");
			ATF_REQUIRE_MSG(strcmp(runs[j], count) == 0, "%s: @%s was hit %s times",
					compilers[i], runs[j], count);
		}
	}
}

TEST(call_that_does_not_return_leads_into_no_line)
{
	sh("gcc -g -o app " SOURCES "/pieces.s");
	struct proc_handle *handle = open_file("app");
	REQUIRE_HEX(4, site_of(handle, "a.out:pieces.c:2").offset);
	proc_free(handle);
}

TEST(dwarf_may_lie_in_other_files)
{
	build("g++ -O2 -g", "");
	struct proc_handle *handle = open_file("app");
	const char *probe = line_of("inlined");
	const char *expected = addresses_of(handle, probe);
	proc_free(handle);

	sh("objcopy --only-keep-debug --compress-debug-sections app app.debug && "
	   "objcopy --strip-all --add-gnu-debuglink=app.debug app stripped");
	build("g++ -O2 -g -gsplit-dwarf", "");
	static const char *const files[] = { "stripped", "app.debug", "app" };
	for (size_t i = 0; i < COUNT(files); i++) {
		handle = open_file(files[i]);
		ATF_REQUIRE_STREQ(expected, addresses_of(handle, probe));
		proc_free(handle);
	}
}

TEST(line_has_sites_in_each_object_of_a_process)
{
	build("g++ -O2 -g -fPIC", "");
	sh("gcc -shared -Wl,-Bsymbolic -o libone.so first.o second.o && cp libone.so libtwo.so");
	puppet_build("gcc -Wl,--no-as-needed ./libone.so ./libtwo.so");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	const char *probe = line_of("macro");
	struct sites sites = sites_of(handle, probe);
	ATF_REQUIRE_EQ(2, sites.count);

	struct proc_site site = site_of(handle, format("libtwo:%s", probe));
	REQUIRE_HEX(sites.at[1].addr, site.addr);
	ATF_REQUIRE_STREQ("work(int)", site.demangled);
	REQUIRE_HEX(addr_of(handle, "libtwo", "_Z4worki"), site.addr - site.offset);
	ATF_REQUIRE_STREQ(sh("echo \"$PWD/src/%s\"", probe), format("%s:%u", site.file, site.line));
	ATF_REQUIRE(site.no_return != NULL);
	proc_free(handle);
	target_stop(&puppet);
}

TEST(file_is_matched_by_its_last_components)
{
	build("g++ -g", "");
	struct proc_handle *handle = open_file("app");
	const char *probe = line_of("macro");
	const char *line = strchr(probe, ':');
	const char *expected = addresses_of(handle, probe);
	const char *const same[] = { "src/lines.cc", "./src//lines.cc", "../x/../src/lines.cc",
				     sh("echo \"$PWD/src/lines.cc\""), "s*/l?nes.cc" };
	for (size_t i = 0; i < COUNT(same); i++)
		ATF_REQUIRE_STREQ(expected, addresses_of(handle, format("%s%s", same[i], line)));

	static const char *const others[] = { "ines.cc", "rc/lines.cc", "/src/lines.cc" };
	for (size_t i = 0; i < COUNT(others); i++) {
		const char *why =
			refusal(handle, NULL, format("a.out:%s%s", others[i], line), ENOENT);
		REQUIRE_CONTAINS(why, "no source file matches");
		REQUIRE_CONTAINS(strstr(why, "did you mean"), "lines.cc");
	}
	proc_free(handle);
}

TEST(line_without_code_is_refused_and_its_neighbours_are_named)
{
	build("g++ -g", "");
	struct proc_handle *handle = open_file("app");
	const char *probe = line_of("comment");
	long line = strtol(strchr(probe, ':') + 1, NULL, 10);
	REQUIRE_CONTAINS(refusal(handle, NULL, format("a.out:%s", probe), ENOENT),
			 format("the nearest that do are %ld and %ld", line - 1, line + 1));
	proc_free(handle);

	build("g++", "");
	handle = open_file("app");
	REQUIRE_CONTAINS(refusal(handle, NULL, format("app:%s", probe), ENOENT), "compile with -g");
	proc_free(handle);
}
