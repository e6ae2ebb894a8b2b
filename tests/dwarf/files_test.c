/* SPDX-License-Identifier: BSD-2-Clause */
/* The further files that DWARF names, and files that are damaged or change. */
#include <fcntl.h>

#include "dwarf/compare.h"

static void require_chains(const char *path, const char *debug_dir, const char *reference)
{
	struct proc_handle *handle = open_file(path, debug_dir);
	require_chains_of(handle, reference);
	proc_free(handle);
}

/* Builds `whole`, and a copy `program` whose names dwz has moved to the file `common`. */
static void build_with_dwz(const char *link)
{
	sh("gcc -O2 -g -o whole " SOURCES " && cp whole program && cp whole twin");
	sh("dwz -m common -M %s program twin && readelf -S program | grep -q altlink", link);
}

TEST(a_debug_link_leads_to_lines)
{
	sh("gcc -O2 -g -o whole " SOURCES " && objcopy --only-keep-debug whole program.debug");
	sh("objcopy --strip-all --add-gnu-debuglink=program.debug whole program");
	require_chains("program", NULL, "whole");
}

TEST(a_dwz_file_is_found_by_its_relative_path)
{
	build_with_dwz("shared/common");
	sh("mkdir shared && mv common shared");
	require_chains("program", NULL, "whole");
}

TEST(a_dwz_file_that_one_handle_missed_is_found_by_the_next)
{
	build_with_dwz("/usr/lib/debug/.dwz/libproc-test");
	char *id = build_id_of("common");
	sh("mkdir -p debug/.build-id/%.2s && mv common debug/.build-id/%.2s/%s.debug", id, id,
	   id + 2);

	struct proc_handle *without = open_file("program", NULL);
	uint64_t addr = nm_value("whole", "helper");
	struct proc_source early;
	ATF_REQUIRE(proc_addr2source(without, (struct proc_addr){ .addr = addr }, &early, 1,
				     sizeof(early)) >= 1);
	ATF_REQUIRE(early.function == NULL);

	require_chains("program", "debug", "whole");
	REQUIRE_CONTAINS(early.file, "/fixtures/dwarf/");
	proc_free(without);
}

TEST(a_dwz_file_of_another_build_gives_no_names)
{
	build_with_dwz("common");
	sh("g++ -O2 -g -o a $FIXTURES/dwarf/classes.cc && cp a b && rm common && dwz -m common a "
	   "b");
	struct proc_handle *handle = open_file("program", NULL);
	ATF_REQUIRE_MATCH("^[?][?] ", chain_at(handle, nm_value("whole", "main")));
	proc_free(handle);
}

static void build_split(void)
{
	sh("gcc -O2 -g -o whole " SOURCES);
	sh("mkdir made && cd made && gcc -O2 -g -gsplit-dwarf -c " SOURCES);
	sh("gcc -o program made/first.o made/second.o");
}

TEST(dwo_files_may_move_beside_the_program)
{
	build_split();
	sh("mv made/*.dwo .");
	require_chains("program", NULL, "whole");
}

TEST(a_missing_dwo_file_leaves_lines_until_a_handle_finds_it)
{
	build_split();
	sh("mv made debug");
	struct proc_handle *without = open_file("program", NULL);
	ATF_REQUIRE_MATCH("^[?][?] .*/first.c:[1-9]", chain_at(without, nm_value("whole", "main")));
	require_chains("program", "debug", "whole");
	proc_free(without);
}

TEST(a_stale_dwo_file_or_a_fifo_is_passed_over)
{
	build_split();
	sh("mv made/second.dwo made/first.dwo && mkfifo made/second.dwo");
	struct proc_handle *handle = open_file("program", NULL);
	ATF_REQUIRE_MATCH("^[?][?] ", chain_at(handle, nm_value("whole", "main")));
	ATF_REQUIRE_MATCH("^[?][?] ", chain_at(handle, nm_value("whole", "helper")));
	proc_free(handle);
}

ROOT_TEST(dwo_files_are_found_in_a_container)
{
	sh("mkdir box");
	struct target target =
		puppet_start("unshare -m sh -c 'mount -t tmpfs none box && cd box && "
			     "gcc -g -gsplit-dwarf -D_GNU_SOURCE -o puppet $FIXTURES/puppet.c && "
			     "exec ./puppet'");
	struct proc_handle *handle = attach(target.pid, PATTACH_RDONLY);
	ATF_REQUIRE_MATCH("^puppet_static .*/puppet.c:",
			  chain_at(handle, target_ask_addr(&target, "own puppet_static")));
	proc_free(handle);
	target_stop(&target);
}

TEST(truncating_the_file_does_no_harm)
{
	sh("gcc -O2 -g -o whole " SOURCES " && cp whole early && cp whole late");
	uint64_t addr = nm_value("whole", "main");
	struct proc_handle *early = open_file("early", NULL);
	struct proc_handle *late = open_file("late", NULL);
	REQUIRE_CONTAINS(chain_at(late, addr), "main ");

	sh("truncate -s 0 early late");
	ATF_REQUIRE_STREQ("", chain_at(early, addr));
	require_chains_of(late, "whole");
	proc_free(early);
	proc_free(late);
}

struct extent {
	uint64_t offset;
	uint64_t size;
};

static struct extent section_of(const char *file, const char *name)
{
	char *text =
		sh("readelf -SW %s | sed -n 's/.* %s  *[A-Z0-9_]*  *[0-9a-f]* //p'", file, name);
	struct extent extent = { .offset = strtoull(text, &text, 16) };
	extent.size = strtoull(text, NULL, 16);
	ATF_REQUIRE_MSG(extent.size > 0, "%s", name);
	return extent;
}

static void overwrite(const char *path, uint64_t offset, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY);
	ATF_REQUIRE_EQ((ssize_t)size, pwrite(fd, bytes, size, (off_t)offset));
	close(fd);
}

static void keep_line(void *kept, const char *line)
{
	if (strstr(line, "DWARF") != NULL)
		*(char **)kept = format("%s", line);
}

TEST(a_section_that_claims_a_huge_size_is_refused)
{
	sh("gcc -O2 -g -gz -o program " SOURCES);
	const uint64_t size = 1 << 30;
	overwrite("program",
		  section_of("program", ".debug_info").offset + offsetof(Elf64_Chdr, ch_size),
		  &size, sizeof(size));

	const char *said = "";
	proc_set_log(keep_line, &said);
	struct proc_handle *handle = open_file("program", NULL);
	ATF_REQUIRE_STREQ("", chain_at(handle, nm_value("program", "main")));
	REQUIRE_CONTAINS(said, ".debug_info claims too large a size");
	proc_free(handle);
}

static int ignore_site(void *arg, const struct proc_site *site)
{
	(void)arg, (void)site;
	return 0;
}

static void ask_everything(const char *path, struct extent code)
{
	struct proc_handle *handle = open_file(path, NULL);
	for (uint64_t addr = code.offset; addr < code.offset + code.size; addr += 7) {
		struct proc_source chain[8];
		ATF_REQUIRE(proc_addr2source(handle, (struct proc_addr){ .addr = addr }, chain, 8,
					     sizeof(*chain)) >= 0);
		locate(handle, addr);
	}
	if (proc_resolve(handle, "a.out:innermost", NULL, ignore_site, NULL) != 0)
		ATF_REQUIRE_EQ(ENOENT, errno);
	proc_free(handle);
}

/* Each round damages a few bytes of one section of `victim`, which is then put back. */
static void damage_in_turn(const char *victim, const char *const *sections, size_t count)
{
	uint64_t seed = 1;
	struct extent code = section_of("program", ".plt");
	code.size = 2048; /* the PLT and the text, whose offsets GNU ld makes their addresses */
	sh("cp %s sound", victim);

	for (size_t i = 0; i < count; i++) {
		struct extent section = section_of("sound", sections[i]);
		for (int round = 0; round < 40; round++) {
			for (int j = 0; j < 3; j++) {
				unsigned char byte = (unsigned char)next_random(&seed);
				overwrite(victim,
					  section.offset + next_random(&seed) % section.size, &byte,
					  1);
			}
			sh("cp program damaged-%zu-%d && rm -f damaged-%zu-%d", i, round, i,
			   round - 1);
			ask_everything(format("damaged-%zu-%d", i, round), code);
			atf_utils_copy_file("sound", victim);
		}
	}
}

TEST(damaged_debug_and_unwind_data_do_no_harm)
{
	static const char *const sections[] = { ".debug_info",	   ".debug_abbrev", ".debug_line",
						".debug_rnglists", ".eh_frame",	    ".eh_frame_hdr",
						".rela.dyn" };
	sh("gcc -O2 -g -o program " SOURCES " && strip --keep-section='.debug_*' program");
	damage_in_turn("program", sections, COUNT(sections));
}

TEST(a_damaged_dwo_file_does_no_harm)
{
	static const char *const sections[] = { ".debug_info.dwo", ".debug_abbrev.dwo",
						".debug_rnglists.dwo" };
	build_split();
	damage_in_turn("made/first.dwo", sections, COUNT(sections));
}
