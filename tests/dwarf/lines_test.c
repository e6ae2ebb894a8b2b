/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_addr2source() on what real toolchains write. */
#include "dwarf/compare.h"

static void require_agreement(const char *compiler)
{
	sh("rm -f program *.dwo; %s -O2 -g -o program " SOURCES, compiler);
	struct proc_handle *handle = open_file("program", NULL);
	require_chains_of(handle, "program");
	proc_free(handle);
}

TEST(gcc_chains_agree_with_llvm_symbolizer)
{
	require_agreement("gcc -gdwarf-5");
	require_agreement("gcc -gdwarf-4");
	require_agreement("gcc -gdwarf-3");
	require_agreement("gcc -gdwarf64");
	require_agreement("gcc -m32 -no-pie");
}

TEST(clang_chains_need_no_aranges)
{
	require_agreement("clang -gdwarf-5");
	ATF_REQUIRE_STREQ("0", sh("readelf -S program | grep -c debug_aranges || true"));
	require_agreement("clang -gdwarf-4");
	require_agreement("clang -ffunction-sections -fuse-ld=lld");
}

TEST(link_time_optimisation_refers_across_units)
{
	sh("gcc -O2 -g -flto -o program " SOURCES);
	struct proc_handle *handle = open_file("program", NULL);
	REQUIRE_CONTAINS(chain_at(handle, nm_value("program", "has_cold_part")), "has_cold_part ");
	REQUIRE_CONTAINS(chain_at(handle, nm_value("program", "main")), "/first.c:");
	proc_free(handle);
}

TEST(any_class_and_byte_order)
{
#define BARE " -nostdlib -static -fuse-ld=lld -Wl,-e,main"
	require_agreement("clang --target=aarch64_be-linux-gnu" BARE);
	require_agreement("clang --target=powerpc-linux-gnu -gz" BARE);
}

TEST(compressed_sections_are_unpacked)
{
	static const char *const methods[] = { "zlib-gabi", "zlib-gnu", "zstd" };
	sh("gcc -O2 -g -o plain " SOURCES);
	for (size_t i = 0; i < COUNT(methods); i++) {
		sh("objcopy --compress-debug-sections=%s plain %s", methods[i], methods[i]);
		sh("! cmp -s plain %s", methods[i]);
		struct proc_handle *handle = open_file(methods[i], NULL);
		require_chains_of(handle, "plain");
		proc_free(handle);
	}
}

static void require_split_agreement(const char *compiler)
{
	sh("rm -f *.dwo; %s -O2 -g -o whole " SOURCES, compiler);
	sh("%s -O2 -g -gsplit-dwarf -c " SOURCES " && %s -o split first.o second.o && ls first.dwo",
	   compiler, compiler);
	size_t descriptors = open_descriptors();
	struct proc_handle *handle = open_file("split", NULL);
	require_chains_of(handle, "whole");
	ATF_REQUIRE_EQ(descriptors, open_descriptors());
	proc_free(handle);
}

TEST(split_dwarf_gives_the_chains_of_whole_dwarf)
{
	require_split_agreement("gcc -gdwarf-5");
	require_split_agreement("gcc -gdwarf-4");
	require_split_agreement("gcc -m32");
	require_split_agreement("clang -gdwarf-5");
	require_split_agreement("clang -gdwarf-4");
	require_split_agreement("clang -gdwarf-5 -ffunction-sections");
	require_split_agreement("clang -gdwarf-4 -fsplit-dwarf-inlining");
}

TEST(discarded_code_lends_no_lines_to_real_code)
{
	static const char *const linkers[] = { "bfd", "gold", "lld", "mold" };
	for (size_t i = 0; i < COUNT(linkers); i++) {
		sh("gcc -O2 -g -ffunction-sections -fuse-ld=%s -Wl,--gc-sections -o "
		   "program " SOURCES " && ! nm program | grep discarded",
		   linkers[i]);
		struct proc_handle *handle = open_file("program", NULL);
		ATF_REQUIRE_STREQ("", chain_at(handle, nm_value("program", "_start")));

		/* The same function has the same chains in a link that discards nothing. */
		sh("gcc -O2 -g -ffunction-sections -o kept " SOURCES);
		struct proc_handle *kept = open_file("kept", NULL);
		uint64_t start = nm_value("program", "has_cold_part");
		uint64_t kept_start = nm_value("kept", "has_cold_part");
		for (uint64_t offset = 0; offset < locate(handle, start).size; offset++)
			ATF_REQUIRE_STREQ(chain_at(kept, kept_start + offset),
					  chain_at(handle, start + offset));
		require_chains_of(kept, "kept");
		proc_free(kept);
		proc_free(handle);
	}
}

TEST(cxx_names_are_demangled_as_addr2line_does)
{
	sh("g++ -O2 -g -o program $FIXTURES/dwarf/classes.cc");
	uint64_t addr = nm_value("program", "_ZN6shapes7measureEPKNS_3boxIiEE");
	struct proc_handle *handle = open_file("program", NULL);
	struct proc_source chain[2];
	ATF_REQUIRE_EQ(2, proc_addr2source(handle, (struct proc_addr){ .addr = addr }, chain, 2,
					   sizeof(*chain)));
	ATF_REQUIRE_STREQ("shapes::box<int>::area() const", chain[0].function);
	ATF_REQUIRE_STREQ(sh("addr2line -Cfie program %" PRIx64, addr),
			  format("%s\n%s:%u\n%s\n%s:%u", chain[0].function, chain[0].file,
				 chain[0].line, chain[1].function, chain[1].file, chain[1].line));
	proc_free(handle);
}

TEST(a_running_libc_has_lines_from_its_debug_package)
{
	puppet_build("gcc");
	struct target target = puppet_start("./puppet");
	uint64_t addr = target_ask_addr(&target, "dlsym qsort_r");
	struct proc_handle *handle = attach(target.pid, PATTACH_RDONLY);
	const struct proc_object *libc = locate(handle, addr).object;
	ATF_REQUIRE(libc->debug_path != NULL);
	target_stop(&target);

	struct proc_source source;
	ATF_REQUIRE(proc_addr2source(handle, (struct proc_addr){ .addr = addr }, &source, 1,
				     sizeof(source)) >= 1);
	ATF_REQUIRE_STREQ(sh("llvm-symbolizer -s -e %s %#" PRIx64 " | sed -n 2p", libc->debug_path,
			     addr - libc->bias),
			  format("%s:%u:%u", basename(source.file), source.line, source.column));
	proc_free(handle);
}

TEST(a_return_address_belongs_to_its_call)
{
	sh("gcc -O2 -g -o program " SOURCES);
	struct proc_handle *handle = open_file("program", NULL);
	struct proc_location function = locate(handle, nm_value("program", "second_unit"));
	struct proc_addr end = { .addr = function.start + function.size, .is_return = true };
	struct proc_source chain[8];
	ssize_t count = proc_addr2source(handle, end, chain, COUNT(chain), sizeof(*chain));
	ATF_REQUIRE(count >= 1);
	ATF_REQUIRE_STREQ("second_unit", chain[count - 1].function);
	proc_free(handle);
}

TEST(the_count_is_whole_however_little_is_stored)
{
	sh("g++ -O2 -g -o program $FIXTURES/dwarf/classes.cc");
	struct proc_addr addr = { .addr = nm_value("program", "_ZN6shapes7measureEPKNS_3boxIiEE") };
	struct proc_handle *handle = open_file("program", NULL);
	struct proc_source chain[2] = { [1].line = 12345 };
	ATF_REQUIRE_EQ(2, proc_addr2source(handle, addr, NULL, 0, sizeof(*chain)));
	ATF_REQUIRE_EQ(2, proc_addr2source(handle, addr, chain, 1, sizeof(*chain)));
	ATF_REQUIRE_EQ(12345, chain[1].line);
	ATF_REQUIRE_ERRNO(EINVAL, proc_addr2source(handle, addr, chain, 1, 8) == -1);
	ATF_REQUIRE_ERRNO(EINVAL, proc_addr2source(handle, addr, NULL, 1, sizeof(*chain)) == -1);
	ATF_REQUIRE_ERRNO(EINVAL, proc_addr2source(NULL, addr, chain, 1, sizeof(*chain)) == -1);
	proc_free(handle);
}

TEST(a_caller_with_a_newer_header_gets_zero_in_new_members)
{
	sh("g++ -O2 -g -o program $FIXTURES/dwarf/classes.cc");
	struct proc_addr addr = { .addr = nm_value("program", "_ZN6shapes7measureEPKNS_3boxIiEE") };
	struct proc_handle *handle = open_file("program", NULL);
	struct {
		struct proc_source known;
		uint64_t newer;
	} chain[3];
	memset(chain, 0xff, sizeof(chain));
	ATF_REQUIRE_EQ(2, proc_addr2source(handle, addr, &chain->known, 3, sizeof(*chain)));
	ATF_REQUIRE_STREQ(sh("addr2line -Cfie program %" PRIx64 " | sed -n 3p", addr.addr),
			  chain[1].known.function);
	ATF_REQUIRE(chain[0].newer == 0 && chain[1].newer == 0 && chain[2].newer == UINT64_MAX);
	proc_free(handle);
}

TEST(no_debug_data_is_no_error)
{
	sh("gcc -O2 -o program " SOURCES);
	struct proc_handle *handle = open_file("program", NULL);
	ATF_REQUIRE_STREQ("", chain_at(handle, nm_value("program", "main")));
	ATF_REQUIRE_STREQ("", chain_at(handle, 0x7f0000000000));
	proc_free(handle);
}
