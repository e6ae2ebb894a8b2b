/* SPDX-License-Identifier: BSD-2-Clause */
/* Clones, split functions, inlined calls and the names in DWARF. */
#include "probe/sites.h"

static struct proc_handle *open_clones(const char *flags)
{
	sh("rm -f clones.so; gcc -O2 -shared -fPIC -fno-semantic-interposition %s -o "
	   "clones.so " FIXTURE("clones.c"),
	   flags);
	return open_file("clones.so");
}

TEST(clones_match_their_source_name)
{
	static const char *const flags[] = { "-g0", "-g" };
	for (size_t i = 0; i < COUNT(flags); i++) {
		struct proc_handle *handle = open_clones(flags[i]);
		struct proc_site site = site_of(handle, "clones:scaled");
		REQUIRE_HEX(nm_value("clones.so", "scaled.constprop.*"), site.addr);
		ATF_REQUIRE_EQ(PROC_SITE_CLONE, site.kind);
		REQUIRE_CONTAINS(site.name, "scaled.constprop.");
		REQUIRE_HEX(nm_value("clones.so", "first.*isra.*"),
			    site_of(handle, "clones:first").addr);
		proc_free(handle);
	}
}

TEST(clone_matches_the_name_that_is_printed_for_it)
{
	struct proc_handle *handle = open_clones("-xc++ -w");
	const char *printed = sh("nm -C clones.so | grep -o 'scaled(.*clone .*'");
	REQUIRE_HEX(nm_value("clones.so", ".*scaled.*constprop.*"),
		    site_of(handle, format("clones:%s", printed)).addr);
	proc_free(handle);
}

TEST(cold_part_is_no_entry)
{
	struct proc_handle *handle = open_clones("-g");
	uint64_t cold = nm_value("clones.so", "hot.cold");
	REQUIRE_HEX(nm_value("clones.so", "hot"), site_of(handle, "clones:hot").addr);
	ATF_REQUIRE(site_at(sites_of(handle, "clones:hot*"), cold) == NULL);
	ATF_REQUIRE(site_at(sites_of(handle, "clones:*"), cold) == NULL);
	REQUIRE_CONTAINS(refusal(handle, NULL, "clones:hot.cold", ENOENT), "not an entry");
	proc_free(handle);
}

TEST(part_of_a_split_function_is_a_site_only_without_an_entry)
{
	struct proc_handle *handle = open_clones("-g");
	uint64_t tail = nm_value("clones.so", "split.part.0");
	ATF_REQUIRE(site_at(sites_of(handle, "clones:split"), tail) == NULL);
	REQUIRE_HEX(tail, site_of(handle, "clones:split.part.0").addr);
	proc_free(handle);

	sh("echo '{ global: run; local: *; };' > map");
	proc_free(open_clones("-Wl,--version-script=map"));
	sh("objcopy -N split clones.so headless.so");
	handle = open_file("headless.so");
	REQUIRE_HEX(nm_value("headless.so", "split.part.0"), site_of(handle, "a.out:split").addr);
	proc_free(handle);
}

TEST(dwarf_name_finds_a_renamed_function)
{
	struct proc_handle *handle = open_clones("-g");
	uint64_t vaddr = nm_value("clones.so", "elf_name");
	REQUIRE_HEX(vaddr, site_of(handle, "clones:source_name").addr);
	REQUIRE_HEX(vaddr, site_of(handle, "clones:source_n*").addr);
	ATF_REQUIRE_STREQ("elf_name", site_of(handle, "clones:*_name").name);
	proc_free(handle);
}

TEST(inlined_places_are_those_that_addr2line_knows)
{
	struct proc_handle *handle = open_clones("-g");
	struct sites sites = sites_of(handle, "clones:folded");
	ATF_REQUIRE_EQ(2, sites.count);
	for (size_t i = 0; i < sites.count; i++) {
		ATF_REQUIRE_EQ(PROC_SITE_INLINE, sites.at[i].kind);
		REQUIRE_CONTAINS(sites.at[i].no_return, "inlined");
		ATF_REQUIRE_STREQ("folded", sh("addr2line -fe clones.so %" PRIx64 " | head -1",
					       sites.at[i].addr));
		ATF_REQUIRE(site_at(sites_of(handle, "clones:*"), sites.at[i].addr) == NULL);
	}
	ATF_REQUIRE_EQ(2, sites_of(handle, "clones:fold*").count);
	proc_free(handle);
}

TEST(function_without_a_symbol_is_suggested_too)
{
	struct proc_handle *handle = open_clones("-g");
	REQUIRE_CONTAINS(refusal(handle, NULL, "clones:foldde", ENOENT), "did you mean folded");
	proc_free(handle);

	sh("echo 'struct Door { void knock() { __builtin_puts(\"?\"); } }; int main() { "
	   "Door().knock(); }' | g++ -g -O2 -xc++ -o door -");
	handle = open_file("door");
	REQUIRE_CONTAINS(refusal(handle, NULL, "a.out:knock", ENOENT), "did you mean Door::knock?");
	ATF_REQUIRE_EQ(PROC_SITE_INLINE, site_of(handle, "a.out:Door::knock").kind);
	proc_free(handle);
}

TEST(debug_file_gives_the_real_offset_and_no_path)
{
	proc_free(open_clones("-g"));
	sh("objcopy --only-keep-debug clones.so clones.debug");
	struct proc_handle *handle = open_file("clones.debug");
	struct proc_site site = site_of(handle, "a.out:hot");
	REQUIRE_HEX(hex_from("objdump -dF clones.so | sed -n 's/.*<hot> (File Offset: "
			     "\\(.*\\)):$/\\1/p'"),
		    site.file_offset);
	ATF_REQUIRE(site.path == NULL);
	proc_free(handle);
}

TEST(malloc_has_one_site_even_with_debug_files)
{
	struct proc_handle *handle = open_file("/bin/true");
	ATF_REQUIRE(proc_find_object(handle, "ld-linux")->debug_path != NULL);
	ATF_REQUIRE_STREQ("libc.so.6", site_of(handle, "malloc").object->name);
	ATF_REQUIRE_STREQ("libc.so.6", site_of(handle, "free").object->name);
	proc_free(handle);
}

TEST(fortified_wrapper_is_no_second_site)
{
	static const char *const compilers[] = { "gcc", "gcc -xc++", "clang" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		sh("rm -f copy; %s -g -O2 -D_FORTIFY_SOURCE=2 -o copy " FIXTURE("fortified.c"),
		   compilers[i]);
		REQUIRE_CONTAINS(sh("llvm-dwarfdump copy | grep abstract_origin"), "memmove");
		struct proc_handle *handle = open_file("copy");
		REQUIRE_CONTAINS(refusal(handle, NULL, "a.out:memmove", ENOENT),
				 "libc.so.6:memmove");
		ATF_REQUIRE_EQ(PROC_SITE_INLINE, site_of(handle, "a.out:atoi").kind);
		proc_free(handle);
	}
}

TEST(dwarf_serves_without_a_symbol_table)
{
	sh("echo '{ local: *; };' > map");
	proc_free(open_clones("-g -Wl,--version-script=map"));
	sh("objcopy --strip-all --keep-section='.debug_*' clones.so bare.so");
	struct proc_handle *handle = open_file("bare.so");
	REQUIRE_HEX(nm_value("clones.so", "hot"), site_of(handle, "a.out:hot").addr);
	ATF_REQUIRE_EQ(2, sites_of(handle, "a.out:folded").count);
	proc_free(handle);
}
