/* SPDX-License-Identifier: BSD-2-Clause */
/* DWARF that is too large to be copied whole, and so is read in parts. */
#include "dwarf/compare.h"

#define MIB	((uint64_t)1 << 20)
#define PADDING "$FIXTURES/dwarf/padding.c"

/* The fixture's two units lie amid `count` large ones. */
static void build_amid(const char *compiler, int count)
{
	sh("rm -f *.dwo; %s -O2 -g -c " PADDING, compiler);
	const char *padding = sh("yes padding.o | head -%d | xargs", count / 2);
	sh("%s -O2 -g -o program %s " SOURCES " %s", compiler, padding, padding);
}

static void require_chains(const char *path, const char *reference)
{
	struct proc_handle *handle = open_file(path, NULL);
	size_t descriptors = open_descriptors();
	require_chains_of(handle, reference);
	ATF_REQUIRE_EQ(descriptors, open_descriptors());
	proc_free(handle);
}

TEST(chains_agree_with_llvm_symbolizer)
{
	static const char *const compilers[] = { "gcc", "gcc -gdwarf-4 -m32", "gcc -gdwarf64",
						 "clang", "clang -gdwarf-aranges" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build_amid(compilers[i], 2);
		require_chains("program", "program");
	}
}

TEST(a_large_common_file_is_read_in_parts)
{
	build_amid("gcc", 2);
	sh("cp program whole && cp program twin && dwz -m \"$PWD/common\" program twin");
	ATF_REQUIRE(strtoull(sh("stat -c %%s common"), NULL, 10) > MIB / 4);
	require_chains("program", "whole");
}

static uint64_t bytes_read(void)
{
	return strtoull(sh("sed -n 's/^rchar: //p' /proc/%d/task/%d/io", getpid(), gettid()), NULL,
			10);
}

static int count_inlined(void *count, const struct proc_site *site)
{
	*(int *)count += site->kind == PROC_SITE_INLINE;
	return 0;
}

static uint64_t private_memory(void)
{
	return 1024 *
	       strtoull(sh("sed -n 's/^Anonymous://p' /proc/%d/smaps_rollup", getpid()), NULL, 10);
}

TEST(a_first_line_reads_little_of_the_file)
{
	static const char *const compilers[] = { "gcc", "clang" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		build_amid(compilers[i], 64);
		ATF_REQUIRE(strtoull(sh("stat -c %%s program"), NULL, 10) > 16 * MIB);
		uint64_t addr = nm_value("program", "main");
		struct proc_handle *handle = open_file("program", NULL);

		uint64_t read_before = bytes_read();
		uint64_t memory_before = private_memory();
		REQUIRE_CONTAINS(chain_at(handle, addr), "/first.c:");
		ATF_REQUIRE(bytes_read() < read_before + MIB);
		ATF_REQUIRE(private_memory() < memory_before + 4 * MIB);
		proc_free(handle);
		sh("rm program");
	}
}

/* Each word of the section is rewritten by an awk expression of its value `w` and index `i`. */
static void rewrite_aranges(const char *output, const char *expression)
{
	sh("objcopy --dump-section .debug_aranges=aranges program && "
	   "od -An -v -tu4 -w4 aranges | awk '{ w = $1; i = NR - 1; w = %s; "
	   "for (b = 0; b < 4; b++) { printf \"\\\\%%03o\", w %% 256; w = int(w / 256) } }' >octal "
	   "&& "
	   "printf \"$(cat octal)\" >changed && ! cmp -s aranges changed && "
	   "objcopy --update-section .debug_aranges=changed program %s",
	   expression, output);
}

/* The first set is that of the padding. Its words 4 and 6 are its start and its length. */
TEST(wrong_aranges_change_no_answer)
{
	build_amid("gcc", 2);
	sh("objcopy -R .debug_aranges program absent");
	rewrite_aranges("damaged", "4294967295");
	rewrite_aranges("greedy", "i == 6 ? 65536 : i > 11 && i % 4 == 2 && w < 4096 ? 0 : w");
	rewrite_aranges("shifted", "i > 11 && i % 4 == 0 && w > 4095 ? w + 24 : w");

	sh("printf 'ZLIB\\0\\0\\0\\0\\0\\0\\0\\100damaged' >packed && "
	   "objcopy --add-section .zdebug_aranges=packed absent packed-badly");

	static const char *const files[] = { "packed-badly", "absent", "damaged", "greedy",
					     "shifted" };
	for (size_t i = 0; i < COUNT(files); i++)
		require_chains(files[i], "program");
}

/* GNU ld points the DWARF of a discarded copy at the copy that it kept, if their sizes agree. */
TEST(shared_code_belongs_to_a_first_unit_that_has_no_aranges)
{
	sh("for name in kept lost; do echo \"inline int shared(int x) { return x + 1; } "
	   "int (*use_$name)(int) = shared;\" >$name.cc; done");
	sh("clang++ -O2 -g -fPIC -c kept.cc && g++ -O2 -g -fPIC -fcf-protection=none -c lost.cc && "
	   "gcc -shared -fuse-ld=bfd -o library kept.o lost.o");
	uint64_t addr = nm_value("library", "_Z6sharedi");
	REQUIRE_CONTAINS(sh("readelf -wr library"), format("%016" PRIx64, addr));

	struct proc_handle *handle = open_file("library", NULL);
	REQUIRE_CONTAINS(chain_at(handle, addr), "/kept.cc:1:");
	proc_free(handle);
}

static void require_no_answer_after(const char *change)
{
	sh("rm -f changing && cp program changing");
	uint64_t known = nm_value("program", "main");
	struct proc_handle *handle = open_file("changing", NULL);
	const char *chain = chain_at(handle, known);
	REQUIRE_CONTAINS(chain, "main ");
	int inlined = 0;
	ATF_REQUIRE(proc_name2sym(handle, "changing", "main", &(GElf_Sym){ 0 }, NULL) == 0);

	sh("%s", change);
	ATF_REQUIRE_STREQ(chain, chain_at(handle, known));
	ATF_REQUIRE_STREQ("", chain_at(handle, nm_value("program", "second_unit")));
	ATF_REQUIRE_ERRNO(
		ESTALE, proc_resolve(handle, "changing:middle", NULL, count_inlined, &inlined) < 0);
	ATF_REQUIRE_EQ(0, inlined);
	ATF_REQUIRE_STREQ("", chain_at(handle, nm_value("program", "_start")));
	ATF_REQUIRE_STREQ(chain, chain_at(handle, known));
	proc_free(handle);
}

TEST(a_file_that_changes_between_lookups_gives_no_wrong_line)
{
	build_amid("gcc", 2);
	sh("clang -O2 -g -o other " SOURCES " " PADDING " " PADDING " " PADDING " " PADDING);
	require_no_answer_after("truncate -s 0 changing");
	require_no_answer_after("cat other >changing");
}

TEST(a_deleted_file_gives_the_units_that_were_not_yet_read)
{
	build_amid("gcc", 2);
	sh("cp program deleted");
	struct proc_handle *handle = open_file("deleted", NULL);
	REQUIRE_CONTAINS(chain_at(handle, nm_value("program", "main")), "main ");
	sh("rm deleted");
	require_chains_of(handle, "program");

	int inlined = 0;
	REQUIRE_OK(proc_resolve(handle, "middle", NULL, count_inlined, &inlined));
	const char *instances =
		sh("llvm-dwarfdump program | grep -c 'abstract_origin.*\"middle\"'");
	ATF_REQUIRE_EQ(strtol(instances, NULL, 10), inlined);
	proc_free(handle);
}

TEST(a_touched_file_gives_lines_again_after_an_update)
{
	puppet_build("cc -O2 -g " PADDING);
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	uint64_t padding = addr_of(handle, "puppet", "padding_code");
	REQUIRE_CONTAINS(chain_at(handle, addr_of(handle, "puppet", "main")), "main ");

	sh("touch -d 2001-01-01 puppet");
	proc_updatesyms(handle);
	REQUIRE_CONTAINS(chain_at(handle, padding), "/padding.c:");
	proc_free(handle);
	target_stop(&puppet);
}

static int ignore_symbol(void *arg, const GElf_Sym *sym, const char *name)
{
	(void)arg, (void)sym, (void)name;
	return 0;
}

TEST(a_file_that_changes_before_its_first_line_loses_no_site_silently)
{
	for (int padding = 0; padding <= 2; padding += 2) {
		build_amid("gcc", padding);
		struct proc_handle *handle = open_file("program", NULL);
		REQUIRE_OK(proc_iter_symbyaddr(handle, "program", PR_SYMTAB, BIND_ANY | TYPE_ANY,
					       ignore_symbol, NULL));
		sh("touch -d @1 program");
		int inlined = 0;
		ATF_REQUIRE_ERRNO(
			ESTALE, proc_resolve(handle, "middl?", NULL, count_inlined, &inlined) < 0);
		ATF_REQUIRE_STREQ("", chain_at(handle, nm_value("program", "main")));
		proc_free(handle);
	}
}

TEST(a_touched_common_file_is_opened_again_by_the_next_handle)
{
	build_amid("gcc", 2);
	sh("cp program whole && cp program twin && dwz -m \"$PWD/common\" program twin");
	struct proc_handle *first = open_file("program", NULL);
	REQUIRE_CONTAINS(chain_at(first, nm_value("program", "main")), "main ");
	sh("touch -d @1 common");

	struct proc_handle *second = open_file("program", NULL);
	int inlined = 0;
	REQUIRE_OK(proc_resolve(second, "middle", NULL, count_inlined, &inlined));
	ATF_REQUIRE(inlined > 0);
	require_chains_of(second, "whole");
	proc_free(second);
	proc_free(first);
}

static void keep_refusal(void *seen, const char *line)
{
	*(bool *)seen |= strstr(line, "too many address ranges") != NULL;
}

TEST(units_that_share_one_long_list_share_its_limit)
{
	sh("gcc -nostdlib -static -Wl,-e,main -o program \"$FIXTURES/dwarf/shared_list.s\"");
	struct proc_handle *handle = open_file("program", NULL);
	bool refused = false;
	proc_set_log(keep_refusal, &refused);
	ATF_REQUIRE_STREQ("", chain_at(handle, nm_value("program", "main")));
	ATF_REQUIRE(refused);
	proc_free(handle);
}
