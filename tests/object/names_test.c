/* SPDX-License-Identifier: BSD-2-Clause */
/* Names in stripped files, and the names of other languages. */
#include "environments/deployments.h"

static int count_samples(void *count, const GElf_Sym *sym, const char *name)
{
	(void)sym;
	*(size_t *)count +=
		strcmp(name, "alpha_hidden") == 0 || strcmp(name, "alpha_exported") == 0;
	return 0;
}

TEST(mini_debug_info_is_merged_with_dynsym)
{
	sample_build("alpha", "gcc");
	sh("sh \"$FIXTURES/deployments/mini_debug_info.sh\" libalpha.so");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	const int modes[] = { LAZY, PATTACH_RDONLY };
	for (size_t i = 0; i < COUNT(modes); i++) {
		struct proc_handle *handle = attach(puppet.pid, modes[i]);
		sample_require_all(handle, alpha);
		ATF_REQUIRE_STREQ("dynsym,minidebuginfo",
				  owner_of(handle, alpha.hidden)->symbols_from);
		size_t count = 0;
		REQUIRE_OK(proc_iter_symbyaddr(handle, "libalpha", PR_SYMTAB, BIND_ANY | TYPE_FUNC,
					       count_samples, &count));
		REQUIRE_HEX(2, count);
		proc_free(handle);
	}
	target_stop(&puppet);
}

static void require_dynamic_names_without_sections(const char *compiler)
{
	sample_build("alpha", compiler);
	sh("%s -shared -fPIC -o libkinds.so \"$FIXTURES/symbols/kinds.c\" "
	   "-Wl,--version-script=\"$FIXTURES/symbols/kinds.map\"",
	   compiler);
	char *functions = sh("nm -D libkinds.so | awk '$2 ~ /^[TW]$/ && !/@K.*1/ { print $3 }' | "
			     "cut -d@ -f1");
	sh("llvm-objcopy --strip-sections libalpha.so && llvm-objcopy --strip-sections "
	   "libkinds.so");
	puppet_build(compiler);
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	sample_require_exported(handle, sample_load(&puppet, "alpha", NULL));

	target_ask_addr(&puppet, "dlopen ./libkinds.so");
	while (functions != NULL) {
		const char *name = strsep(&functions, "\n");
		REQUIRE_HEX(target_ask_addr(&puppet, "dlsym %s", name),
			    addr_of(handle, "libkinds", name));
	}
	REQUIRE_NAME(handle, target_ask_addr(&puppet, "dlsym old@KINDS_1"), "current_name");
	finish(handle, &puppet);
}

TEST(file_without_sections_is_read_through_its_gnu_hash)
{
	require_dynamic_names_without_sections("gcc -Wl,--hash-style=gnu");
}

TEST(file_without_sections_is_read_through_its_sysv_hash)
{
	require_dynamic_names_without_sections("gcc -Wl,--hash-style=sysv");
}

TEST(file_without_sections_is_read_in_32_bits)
{
	require_dynamic_names_without_sections("gcc -m32 -Wl,--hash-style=gnu");
}

TEST(file_without_sections_still_finds_its_debug_file)
{
	sample_build("alpha", "gcc -Wl,--build-id");
	split_debug("libalpha.so", build_id_path("debug", "libalpha.so"));
	sh("llvm-objcopy --strip-sections libalpha.so");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	struct proc_handle *handle = attach_with_folder(puppet.pid, path_here("debug"));
	sample_require_all(handle, alpha);
	finish(handle, &puppet);
}

TEST(no_name_is_stretched_over_a_stripped_gap)
{
	sh("gcc -shared -nostdlib -s -o libgap.so \"$FIXTURES/deployments/gap.s\"");
	struct target puppet = trickster_start();
	target_ask_addr(&puppet, "dlopen ./libgap.so");
	uint64_t addr = target_ask_addr(&puppet, "dlsym sizeless");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	for (uint64_t offset = 0; offset < 80; offset++)
		REQUIRE_NAME(handle, addr + offset,
			     offset == 0	? "sizeless"
			     : offset / 16 == 2 ? "sized"
						: "");
	finish(handle, &puppet);
}

static void require_no_names(const char *compiler)
{
	puppet_build(compiler);
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	struct proc_location location = location_of(handle, target_ask_addr(&puppet, "own main"));
	REQUIRE_HEX(PROC_NO_SYMBOLS, location.reason);
	ATF_REQUIRE(location.object->symbols_from == NULL && location.object->problem != NULL);
	finish(handle, &puppet);
}

TEST(stripped_static_program_has_no_names_and_says_so)
{
	require_no_names("gcc -static -s");
}

TEST(empty_dynsym_of_a_static_pie_is_no_source_of_names)
{
	require_no_names("gcc -static-pie -s");
}

static void require_printed_functions(const char *const names[3])
{
	struct target program = target_start("./names");
	uint64_t addrs[3];
	for (size_t i = 0; i < COUNT(addrs); i++)
		addrs[i] = strtoull(target_line(&program), NULL, 16);
	struct proc_handle *handle = attach(program.pid, PATTACH_RDONLY);
	for (size_t i = 0; i < COUNT(addrs); i++) {
		REQUIRE_NAME(handle, addrs[i], names[i]);
		REQUIRE_HEX(addrs[i], addr_of(handle, "a.out", location_of(handle, addrs[i]).name));
	}
	finish(handle, &program);
}

TEST(cxx_is_demangled_in_full)
{
	sh("g++ -o names \"$FIXTURES/deployments/names.cc\"");
	require_printed_functions(
		(const char *[]){ "shop::Shelf<double, 3>::take(double const&, unsigned long)",
				  "shop::operator<(shop::Shelf<int, 1>, shop::Shelf<int, 1>)",
				  "(anonymous namespace)::tidy(void (*)(char))" });
}

TEST(legacy_rust_is_demangled)
{
	/* Where v0 is the default, the legacy scheme is an unstable option. */
	sh("RUSTC_BOOTSTRAP=1 rustc -Z unstable-options -C symbol-mangling-version=legacy "
	   "-o names \"$FIXTURES/deployments/names.rs\"");
	require_printed_functions((const char *[]){ "names::shop::open", "names::shop::take",
						    "<names::shop::Shelf as names::Tidy>::tidy" });
}

TEST(v0_rust_is_demangled)
{
	sh("rustc -C symbol-mangling-version=v0 -o names \"$FIXTURES/deployments/names.rs\"");
	require_printed_functions((const char *[]){ "names::shop::open", "names::shop::take::<u8>",
						    "<names::shop::Shelf as names::Tidy>::tidy" });
}
