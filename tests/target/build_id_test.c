/* SPDX-License-Identifier: BSD-2-Clause */
/* Names from a build ID and a file offset, with no process. */
#include "dwarf/compare.h"

static struct proc_handle *open_build(const char *id)
{
	const char *const dirs[] = { "debug", NULL };
	const struct proc_options options = { .size = sizeof(options), .debug_dirs = dirs };
	struct proc_handle *handle = proc_open_build_id(id, &options);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

static void install(const char *file, const char *id, const char *suffix)
{
	sh("mkdir -p debug/.build-id/%.2s && cp %s debug/.build-id/%.2s/%s%s", id, file, id, id + 2,
	   suffix);
}

static uint64_t offset_of(const char *file, uint64_t vaddr)
{
	char *segments = sh("readelf -lW %s | awk '$1 == \"LOAD\" { print $2, $3, $5 }'", file);
	for (char *line; (line = strsep(&segments, "\n")) != NULL;) {
		uint64_t offset = strtoull(line, &line, 16);
		uint64_t start = strtoull(line, &line, 16);
		if (vaddr - start < strtoull(line, NULL, 16))
			return offset + (vaddr - start);
	}
	atf_tc_fail("%#" PRIx64 " is not in %s", vaddr, file);
}

static int convert(struct proc_handle *handle, uint64_t file_offset, uint64_t *addr)
{
	return proc_offset2addr(handle, proc_find_object(handle, "a.out"), file_offset, addr);
}

static void require_name(struct proc_handle *handle, const char *name, const char *how)
{
	uint64_t vaddr = nm_value("program", name) + 1;
	uint64_t addr;
	ATF_REQUIRE_MSG(convert(handle, offset_of("program", vaddr), &addr) == 0, "%s: %s", how,
			proc_errmsg());
	ATF_REQUIRE_MSG(addr == vaddr, "%s: %s", how, name);
	ATF_REQUIRE_STREQ(name, locate(handle, addr).name);
}

/* `split` makes program.debug of `program`. */
static struct proc_handle *open_debug_file(const char *flags, const char *split)
{
	puppet_build(format("gcc -g -Wl,--build-id %s", flags));
	sh("rm -rf debug && mv puppet program && %s", split);
	install("program.debug", build_id_of("program"), ".debug");
	return open_build(build_id_of("program"));
}

#define OBJCOPY "objcopy --only-keep-debug program program.debug"

static void require_names(const char *flags, const char *split)
{
	struct proc_handle *handle = open_debug_file(flags, split);
	require_name(handle, "main", flags);
	require_name(handle, "puppet_static", flags);
	REQUIRE_CONTAINS(chain_at(handle, nm_value("program", "main")), "/puppet.c:");
	proc_free(handle);
}

TEST(offsets_are_rebuilt_for_each_linker)
{
	static const char *const flags[] = {
		"",
		"-no-pie",
		"-m32",
		"-Wl,-z,noseparate-code",
		"-Wl,-z,max-page-size=0x200000",
		"-fuse-ld=gold",
		"-fuse-ld=gold -no-pie",
		"-fuse-ld=lld",
		"-fuse-ld=lld -no-pie",
		"-fuse-ld=lld -Wl,-z,separate-code",
		"-fuse-ld=mold",
		"-fuse-ld=mold -no-pie",
	};
	for (size_t i = 0; i < COUNT(flags); i++)
		require_names(flags[i], OBJCOPY);
}

/* As in node: GNU ld pads the file for the section, but need not say so in p_align. */
TEST(offsets_allow_for_a_section_that_is_aligned_beyond_a_page)
{
	sh("echo '__attribute__((aligned(0x8000))) void wide(void) {}' > wide.c");
	require_names("-no-pie wide.c", OBJCOPY);
	require_names("-no-pie -fuse-ld=lld wide.c", OBJCOPY);
	require_names("-no-pie -fuse-ld=mold wide.c", OBJCOPY);
}

TEST(debuginfod_gives_both_files_only_when_it_is_on)
{
	puppet_build("gcc -g -no-pie -Wl,--build-id,--section-start=.text=0x900000");
	char *id = build_id_of("puppet");
	sh("mv puppet program && " OBJCOPY " && mkdir -p server/buildid/%s", id);
	sh("mv program.debug server/buildid/%s/debuginfo", id);
	sh("strip -o server/buildid/%s/executable program", id);
	setenv("DEBUGINFOD_URLS", sh("echo file://$PWD/server"), 1);
	setenv("DEBUGINFOD_CACHE_PATH", sh("echo $PWD/cache"), 1);
	ATF_REQUIRE_ERRNO(ENOENT, proc_open_build_id(id, NULL) == NULL);

	const struct proc_options options = { .size = sizeof(options), .debuginfod_seconds = 30 };
	struct proc_handle *handle = proc_open_build_id(id, &options);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	require_name(handle, "main", "through debuginfod");
	proc_free(handle);
}

TEST(other_tools_debug_files_serve_too)
{
	require_names("-fuse-ld=lld", "llvm-" OBJCOPY);
	require_names("-fuse-ld=lld", "eu-strip -f program.debug -o stripped program");
	require_names("-fuse-ld=lld", "cp program program.debug");
}

TEST(data_has_offsets_but_bss_has_none)
{
	struct proc_handle *handle = open_debug_file("", OBJCOPY);
	require_name(handle, "puppet_data", "data");
	uint64_t addr;
	uint64_t beyond = offset_of("program", nm_value("program", "puppet_data")) + 4096;
	ATF_REQUIRE_ERRNO(ENOENT, convert(handle, beyond, &addr) == -1);
	proc_free(handle);
}

TEST(custom_layout_needs_the_real_file_for_its_offsets)
{
	struct proc_handle *handle =
		open_debug_file("-no-pie -Wl,--section-start=.text=0x900000", OBJCOPY);
	uint64_t addr;
	uint64_t offset = offset_of("program", nm_value("program", "main"));
	ATF_REQUIRE_ERRNO(ENOENT, convert(handle, offset, &addr) == -1);
	REQUIRE_CONTAINS(proc_errmsg(), "is a debug file");
	proc_free(handle);

	sh("strip -o stripped program");
	install("stripped", build_id_of("program"), "");
	handle = open_build(build_id_of("program"));
	require_name(handle, "main", "with the real file");
	proc_free(handle);
}

TEST(a_live_offset_in_libc_is_named_from_its_debug_package)
{
	puppet_build("gcc");
	struct target target = puppet_start("./puppet");
	struct proc_handle *live = attach(target.pid, PATTACH_RDONLY);
	struct proc_location seen = locate(live, target_ask_addr(&target, "dlsym malloc") + 4);
	target_stop(&target);

	struct proc_handle *later = open_build(sh("echo %s | tr a-f A-F", seen.object->build_id));
	uint64_t addr;
	REQUIRE_OK(convert(later, seen.file_offset, &addr));
	ATF_REQUIRE_STREQ("malloc", locate(later, addr).name);
	REQUIRE_HEX(4, locate(later, addr).offset);

	REQUIRE_OK(proc_offset2addr(live, seen.object, seen.file_offset, &addr));
	REQUIRE_HEX(seen.start + 4, addr);
	REQUIRE_HEX(-1, proc_offset2addr(later, seen.object, seen.file_offset, &addr));
	REQUIRE_CONTAINS(proc_errmsg(), "no address in this handle");

	/* In a handle on a file, every address is that file's. */
	struct proc_handle *file = proc_open_file("/bin/sh", NULL);
	REQUIRE_HEX(-1, proc_offset2addr(file, proc_find_object(file, "libc"), 64, &addr));
	REQUIRE_CONTAINS(proc_errmsg(), "no address in this handle");
	proc_free(file);
	proc_free(later);
	proc_free(live);
}

TEST(a_bad_or_unknown_build_id_is_explained)
{
	static const char *const malformed[] = { "", "ab", "abcde", "../../etc", "0xabcd" };
	for (size_t i = 0; i < COUNT(malformed); i++) {
		ATF_REQUIRE_ERRNO(EINVAL, proc_open_build_id(malformed[i], NULL) == NULL);
		REQUIRE_CONTAINS(proc_errmsg(), "is not a build ID");
	}
	ATF_REQUIRE_ERRNO(EINVAL, proc_open_build_id(NULL, NULL) == NULL);
	ATF_REQUIRE_ERRNO(ENOENT, proc_open_build_id("0123456789abcdef", NULL) == NULL);
	REQUIRE_CONTAINS(proc_errmsg(), "0123456789abcdef");
}
