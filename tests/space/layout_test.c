/* SPDX-License-Identifier: BSD-2-Clause */
/* The ways in which linkers, loaders and programs lay objects out. */
#include <fcntl.h>

#include "environments/deployments.h"

/* The bytes in memory must be those at the file offset, and the offset must lead back. */
static void require_file_offset(struct proc_handle *handle, uint64_t addr)
{
	struct proc_location location = location_of(handle, addr);
	char in_memory[16];
	char in_file[sizeof(in_memory)];
	REQUIRE_HEX(sizeof(in_memory), proc_read(handle, in_memory, sizeof(in_memory), addr));
	int fd = open(location.object->path, O_RDONLY | O_CLOEXEC);
	REQUIRE_HEX(sizeof(in_file),
		    pread(fd, in_file, sizeof(in_file), (off_t)location.file_offset));
	close(fd);
	ATF_REQUIRE(memcmp(in_memory, in_file, sizeof(in_file)) == 0);

	uint64_t back;
	REQUIRE_OK(proc_offset2addr(handle, location.object, location.file_offset, &back));
	REQUIRE_HEX(addr, back);
}

static void require_layout(const char *command, const char *library_compiler, int model)
{
	struct target puppet = puppet_start(command);
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_HEX(model, proc_getmodel(handle));
	require_puppet_names(handle, &puppet);
	require_file_offset(handle, target_ask_addr(&puppet, "own main"));
	require_file_offset(handle, target_ask_addr(&puppet, "own puppet_data"));
	REQUIRE_HEX(1, count_objects(handle, "puppet"));
	REQUIRE_HEX(maps_start(puppet.pid, "/puppet"), proc_name2map(handle, "a.out")->pr_vaddr);

	if (library_compiler != NULL) {
		REQUIRE_NAME(handle, target_ask_addr(&puppet, "dlsym qsort"), "qsort");
		sample_build("alpha", library_compiler);
		struct sample alpha = sample_load(&puppet, "alpha", NULL);
		sample_require_all(handle, alpha);
		require_file_offset(handle, alpha.hidden);
		REQUIRE_HEX(1, count_objects(handle, "libalpha.so"));
	} else {
		REQUIRE_NAME(handle, target_ask_addr(&puppet, "own getpid"), "getpid");
	}
	finish(handle, &puppet);
}

#define LAYOUT_TEST(name, compiler, library_compiler)                                              \
	TEST(name##_resolves)                                                                      \
	{                                                                                          \
		puppet_build(compiler);                                                            \
		require_layout("./puppet", library_compiler,                                       \
			       strstr(compiler, "-m32") ? PR_MODEL_ILP32 : PR_MODEL_LP64);         \
	}
#define LINKER_TEST(name, compiler) LAYOUT_TEST(name, compiler, compiler)

LINKER_TEST(gnu_ld, "gcc -fuse-ld=bfd")
LINKER_TEST(gold, "gcc -fuse-ld=gold")
LINKER_TEST(lld, "gcc -fuse-ld=lld")
LINKER_TEST(lld_without_a_read_only_segment, "gcc -fuse-ld=lld -Wl,--no-rosegment")
LINKER_TEST(mold, "gcc -fuse-ld=mold")
LINKER_TEST(unseparated_code, "gcc -Wl,-z,noseparate-code")
LINKER_TEST(moved_text_segment, "gcc -Wl,-Ttext-segment=0x7000000")
LINKER_TEST(segments_with_holes_between, "gcc -Wl,-z,max-page-size=0x200000")
LINKER_TEST(lld_with_holes_between, "gcc -fuse-ld=lld -Wl,-z,max-page-size=0x10000")
LINKER_TEST(lld_with_read_only_dynamic_section, "gcc -fuse-ld=lld -Wl,-z,rodynamic")
LINKER_TEST(musl, "musl-gcc")
LINKER_TEST(i386, "gcc -m32")
LINKER_TEST(i386_lld, "gcc -m32 -fuse-ld=lld")
LAYOUT_TEST(fixed_address, "gcc -no-pie", "gcc")
LAYOUT_TEST(fixed_address_lld, "gcc -no-pie -fuse-ld=lld", "gcc")
LAYOUT_TEST(fixed_address_i386, "gcc -m32 -no-pie", "gcc -m32")
LAYOUT_TEST(static_program, "gcc -static", NULL)
LAYOUT_TEST(static_pie, "gcc -static-pie", NULL)
LAYOUT_TEST(static_pie_lld, "gcc -static-pie -fuse-ld=lld", NULL)
LAYOUT_TEST(static_musl, "musl-gcc -static", NULL)
LAYOUT_TEST(static_i386, "gcc -m32 -static", NULL)

static void require_layout_under_its_loader(const char *compiler)
{
	puppet_build(compiler);
	const char *loader = sh("readelf -l puppet | sed -n 's/.*interpreter: \\(.*\\)]/\\1/p'");
	require_layout(format("%s ./puppet", loader), compiler, PR_MODEL_LP64);
}

TEST(program_run_through_ld_so_is_still_the_program)
{
	require_layout_under_its_loader("gcc");
}

TEST(program_run_through_musls_loader_is_still_the_program)
{
	require_layout_under_its_loader("musl-gcc");
}

TEST(library_loaded_by_a_static_program_resolves)
{
	puppet_build("gcc -static");
	sample_build("alpha", "gcc");
	struct target puppet = puppet_start("./puppet");
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	sample_require_all(handle, alpha);
	require_puppet_names(handle, &puppet);
	finish(handle, &puppet);
}

TEST(library_without_code_is_an_object)
{
	sh("echo 'const char table[64] = { 1 };' | gcc -shared -nostdlib -o libdata.so -x c -");
	struct target puppet = trickster_start();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	target_ask_addr(&puppet, "dlopen ./libdata.so");
	sh("! grep 'r-xp.*libdata' /proc/%d/maps", puppet.pid);
	REQUIRE_NAME(handle, target_ask_addr(&puppet, "dlsym table") + 63, "table");
	finish(handle, &puppet);
}

static void require_moved_page_is_owned(const char *compiler, bool header)
{
	sample_build("alpha", compiler);
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	uint64_t lowest = maps_start(puppet.pid, "libalpha");
	trick(&puppet, "make_page_anonymous", format("%" PRIu64, header ? lowest : alpha.hidden));
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	sample_require_all(handle, alpha);
	require_file_offset(handle, alpha.hidden);
	ATF_REQUIRE_STREQ(path_here("libalpha.so"),
			  proc_addr2map(handle, alpha.hidden)->pr_mapname);
	REQUIRE_HEX(lowest, proc_name2map(handle, "libalpha")->pr_vaddr);
	finish(handle, &puppet);
}

TEST(text_moved_to_anonymous_memory_keeps_its_owner)
{
	require_moved_page_is_owned("gcc", false);
}

TEST(text_moved_along_with_the_elf_header_keeps_its_owner)
{
	require_moved_page_is_owned("gcc -Wl,-z,noseparate-code", true);
}

TEST(node_with_large_pages_resolves)
{
	struct target node = target_start(
		"node --use-largepages=on -e 'console.log(1); process.stdin.resume()'");
	target_line(&node);
	const char *path = sh("grep -m1 -o '/.*/libnode.*' /proc/%d/maps || readlink /proc/%d/exe",
			      node.pid, node.pid);
	const char *first_vaddr =
		sh("readelf -lW %s | awk '$1 == \"LOAD\" { print $3; exit }'", path);
	/* V8 may map its builtins a second time, below the object. */
	const char *header = sh("grep -m1 ' 00000000 .* %s$' /proc/%d/maps", path, node.pid);
	uint64_t bias = strtoull(header, NULL, 16) - strtoull(first_vaddr, NULL, 16);

	struct proc_handle *handle = attach(node.pid, PATTACH_RDONLY);
	char *lines = sh("nm -D --defined-only %s | awk '$2 == \"T\" && NR %% 100 == 0'", path);
	while (lines != NULL) {
		uint64_t addr = bias + strtoull(strsep(&lines, "\n"), NULL, 16);
		struct proc_location location = location_of(handle, addr);
		ATF_REQUIRE(location.name != NULL);
		REQUIRE_HEX(addr, location.start);
		ATF_REQUIRE_STREQ(path, proc_addr2map(handle, addr)->pr_mapname);
	}
	finish(handle, &node);
}

static void require_no_object(struct proc_handle *handle, uint64_t addr)
{
	GElf_Sym sym;
	REQUIRE_HEX(-1, proc_addr2sym(handle, addr, NULL, 0, &sym));
}

TEST(elf_file_mapped_as_data_is_no_object)
{
	sample_build("alpha", "gcc");
	sample_build("bravo", "gcc");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	uint64_t alpha_copy = trick(&puppet, "map_as_data", "libalpha.so");
	uint64_t bravo_copy = trick(&puppet, "map_as_data", "libbravo.so");
	const char *libc = sh("grep -m1 -o '/.*/libc\\.so.*' /proc/%d/maps", puppet.pid);
	uint64_t libc_copy = trick(&puppet, "map_as_data", libc);

	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	require_no_object(handle, alpha_copy + nm_vaddr("libalpha.so", "alpha_hidden"));
	require_no_object(handle, bravo_copy + nm_vaddr("libbravo.so", "bravo_hidden"));
	require_no_object(handle, libc_copy + 0x80000);
	sample_require_all(handle, alpha);
	REQUIRE_HEX(target_ask_addr(&puppet, "own getpid"), addr_of(handle, "libc", "getpid"));
	REQUIRE_HEX(1, count_objects(handle, "libc.so.6"));
	REQUIRE_HEX(1, count_objects(handle, "libalpha.so"));
	REQUIRE_HEX(0, count_objects(handle, "libbravo.so"));
	ATF_REQUIRE_STREQ(libc, proc_addr2map(handle, libc_copy)->pr_mapname);
	finish(handle, &puppet);
}

TEST(elf_file_mapped_whole_and_executable_is_no_object)
{
	static const char *const linkers[] = { "bfd", "gold", "lld", "mold" };
	struct target puppet = trickster_start();
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	for (size_t i = 0; i < COUNT(linkers); i++) {
		const char *path = format("lib%s.so", linkers[i]);
		sample_build(linkers[i], format("gcc -fuse-ld=%s", linkers[i]));
		uint64_t vaddr = nm_vaddr(path, format("%s_hidden", linkers[i]));
		require_no_object(handle, trick(&puppet, "map_as_code", path) + vaddr);
	}
	finish(handle, &puppet);
}

TEST(text_that_is_being_patched_keeps_its_owner)
{
	sample_build("alpha", "gcc -fuse-ld=lld");
	struct target puppet = trickster_start();
	struct sample alpha = sample_load(&puppet, "alpha", NULL);
	trick(&puppet, "make_page_writable", format("%" PRIu64, alpha.hidden));
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	sample_require_all(handle, alpha);
	finish(handle, &puppet);
}

TEST(file_that_is_not_elf_mapped_as_code_spoils_nothing)
{
	sh("seq 10000 >numbers");
	struct target puppet = trickster_start();
	uint64_t addr = trick(&puppet, "map_as_code", "numbers");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, addr, "");
	ATF_REQUIRE_STREQ(path_here("numbers"), proc_addr2map(handle, addr)->pr_mapname);
	require_puppet_names(handle, &puppet);
	finish(handle, &puppet);
}

TEST(two_copies_both_resolve_and_the_name_means_the_base_namespace)
{
	sample_build("alpha", "gcc -Wl,--no-as-needed");
	struct target puppet = trickster_start();
	target_ask_addr(&puppet, "dlmopen ./libalpha.so");
	struct sample other = sample_find(&puppet, "alpha");
	uint64_t other_qsort = target_ask_addr(&puppet, "dlsym qsort");
	struct sample base = sample_load(&puppet, "alpha", NULL);

	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	sample_require_all(handle, other);
	sample_require_all(handle, base);
	REQUIRE_NAME(handle, other_qsort, "qsort");
	REQUIRE_HEX(base.hidden, addr_of(handle, "libalpha", "alpha_hidden"));
	REQUIRE_HEX(target_ask_addr(&puppet, "dlsym qsort"), addr_of(handle, "libc", "qsort"));
	REQUIRE_HEX(0, owner_of(handle, base.hidden)->lmid);
	REQUIRE_HEX(1, owner_of(handle, other.hidden)->lmid);
	REQUIRE_HEX(2, count_objects(handle, "libc.so.6"));
	REQUIRE_HEX(1, count_objects(handle, "ld-linux-x86-64.so.2"));
	finish(handle, &puppet);
}

static void require_vdso(const char *compiler, const char *soname, const char *function)
{
	puppet_build(compiler);
	struct target puppet = puppet_start("./puppet");
	target_ask_addr(&puppet, "dlopen %s", soname);
	uint64_t addr = target_ask_addr(&puppet, "dlsym %s", function);
	struct proc_handle *handle = attach(puppet.pid, LAZY);
	target_stop(&puppet);
	REQUIRE_NAME(handle, addr, function);
	REQUIRE_HEX(addr, addr_of(handle, soname, function));
	ATF_REQUIRE_STREQ("[vdso]", owner_of(handle, addr)->path);
	proc_free(handle);
}

TEST(vdso_resolves)
{
	require_vdso("gcc", "linux-vdso.so.1", "clock_gettime");
}

TEST(vdso_is_the_targets_not_ours)
{
	require_vdso("gcc -m32", "linux-gate.so.1", "__kernel_vsyscall");
}

TEST(code_that_is_mapped_a_second_time_has_its_names_there_too)
{
	sample_build("alpha", "gcc");
	struct target puppet = trickster_start();
	sample_load(&puppet, "alpha", NULL);

	/* GNU ld lays a small library's code out at its file offset. */
	uint64_t offset = nm_vaddr("libalpha.so", "alpha_hidden");
	uint64_t page = trick(&puppet, "map_code_again",
			      format("%" PRIu64 " libalpha.so", offset / 4096 * 4096));
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, page + offset % 4096, "alpha_hidden");
	REQUIRE_HEX(offset, location_of(handle, page + offset % 4096).file_offset);
	REQUIRE_HEX(1, count_objects(handle, "libalpha.so"));
	finish(handle, &puppet);
}

TEST(program_answers_to_the_link_by_which_it_was_started)
{
	puppet_build("gcc");
	sh("ln -s puppet nickname");
	struct target puppet = puppet_start("./nickname");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_HEX(target_ask_addr(&puppet, "own main"), addr_of(handle, "nickname", "main"));
	finish(handle, &puppet);
}
