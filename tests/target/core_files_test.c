/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding and verifying the files of a core. */
#include "support/elf_edit.h"
#include "target/core_checks.h"

static struct crash crash;

static void dump(const char *compiler, unsigned filter)
{
	crash_build(compiler, "crash");
	crash = crash_start("./crash");
	sh("echo %#x >/proc/%d/coredump_filter", filter, crash.process.pid);
	core_by_death(&crash.process, 0, "dump");
}

static char *build_id(void)
{
	return sh("readelf -n crash | sed -n 's/.*Build ID: //p' | grep .");
}

static void require_found(const char *sysroot, unsigned flags)
{
	struct proc_handle *handle = open_core("dump", sysroot);
	const struct proc_object *program = proc_find_object(handle, "a.out");
	ATF_REQUIRE(program != NULL);
	ATF_REQUIRE_EQ_MSG(flags | PROC_OBJECT_PROGRAM, program->flags, "%#x: %s", program->flags,
			   program->problem);
	ATF_REQUIRE_EQ(flags & PROC_OBJECT_UNVERIFIED ? 1 : 0, program->problem != NULL);
	require_whole_crash(handle, &crash);
	proc_free(handle);
}

static void require_missing(const char *sysroot, const char *problem)
{
	struct proc_handle *handle = open_core("dump", sysroot);
	const struct proc_object *program = proc_find_object(handle, "a.out");
	ATF_REQUIRE(program != NULL && (program->flags & PROC_OBJECT_NO_FILE));
	REQUIRE_CONTAINS(program->problem, problem);
	ATF_REQUIRE_STREQ("", name_at(handle, crash.inner_addr));
	/* gcore dumps all of a deleted file. */
	if (!(program->flags & PROC_OBJECT_DELETED))
		ATF_REQUIRE_ERRNO(ENODATA, string_at(handle, crash.inner_addr) == NULL);
	ATF_REQUIRE(addr_of(handle, "libc", "malloc") != 0);
	proc_free(handle);
}

TEST(rebuilt_program_gives_no_name_until_its_build_is_found)
{
	dump("gcc", 0x33);
	const char *id = build_id();
	sh("mv crash old");
	require_missing(NULL, id);
	crash_build("gcc -DINNER=crash_other", "crash");
	require_missing(NULL, id);
	require_missing("/", build_id());

	sh("mkdir -p \"root$PWD\" && cp old \"root$PWD/crash\"");
	require_found("root", 0);
	sh("mkdir debug && cp old debug/crash");
	require_found(NULL, 0);
	sh("rm debug/crash");
	sh("mkdir -p debug/.build-id/%.2s && ln -s ../../../old debug/.build-id/%.2s/%s", id, id,
	   id + 2);
	require_found(NULL, 0);
}

TEST(debug_file_alone_gives_names_and_lines_but_no_code)
{
	dump("gcc", 0x33);
	const char *id = build_id();
	sh("mkdir -p debug/.build-id/%.2s && objcopy --only-keep-debug crash "
	   "debug/.build-id/%.2s/%s.debug && rm crash",
	   id, id, id + 2);
	struct proc_handle *handle = open_core("dump", NULL);
	ATF_REQUIRE_STREQ("crash_inner", name_at(handle, crash.inner_addr));
	REQUIRE_CONTAINS(proc_find_object(handle, "a.out")->problem, id);
	ATF_REQUIRE_ERRNO(ENODATA, string_at(handle, crash.inner_addr) == NULL);
	REQUIRE_CONTAINS(sh("proctool addr --core dump --debug-dir debug --source %" PRIx64
			    " 2>/dev/null",
			    crash.inner_addr),
			 "crash.c:");
	proc_free(handle);
}

TEST(file_that_was_stripped_since_is_the_same_build)
{
	dump("gcc", 0x33);
	sh("strip --strip-debug crash");
	require_found(NULL, 0);
}

TEST(program_without_a_build_id_is_unverified_and_refused_once_rebuilt)
{
	dump("gcc -Wl,--build-id=none", 0x33);
	require_found(NULL, PROC_OBJECT_UNVERIFIED);

	sh("touch -d tomorrow crash");
	require_missing(NULL, "newer than the core");
	require_found("/", PROC_OBJECT_UNVERIFIED);

	crash_build("gcc -Wl,--build-id=none -DPADDING", "crash");
	require_missing("/", "another build");
}

TEST(older_file_that_was_moved_into_place_is_refused_without_a_build_id)
{
	crash_build("gcc -Wl,--build-id=none -DINNER=crash_other", "older");
	dump("gcc -Wl,--build-id=none", 0x33);
	sh("until [ later -nt dump ]; do touch later; done; mv older crash");
	require_missing(NULL, "newer than the core");
}

TEST(half_copied_file_is_reported_and_hides_no_whole_one)
{
	dump("gcc", 0x33);
	sh("mv crash whole && head -c 5000 whole >crash");
	require_missing(NULL, "crash is truncated");

	sh("head -c -100 whole >crash");
	REQUIRE_CONTAINS(sh("proctool stack --core dump 2>&1 >/dev/null"),
			 "section headers are damaged");
	sh("mkdir debug && mv whole debug/crash");
	require_found(NULL, 0);
}

static enum proc_stack_end end_of_crashed_stack(void)
{
	struct proc_handle *handle = open_core("dump", NULL);
	struct proc_addr frames[32];
	enum proc_stack_end end;
	ATF_REQUIRE(proc_unwind(handle, crash.worker, frames, COUNT(frames), &end) > 1);
	proc_free(handle);
	return end;
}

TEST(stack_through_a_missing_file_is_never_called_complete)
{
	dump("gcc -fno-omit-frame-pointer", 0x33);
	ATF_REQUIRE_EQ(PROC_STACK_COMPLETE, end_of_crashed_stack());
	sh("rm crash");
	ATF_REQUIRE_EQ(PROC_STACK_GUESSED, end_of_crashed_stack());
	REQUIRE_CONTAINS(sh("proctool stack --core dump 2>&1"), "incomplete: a caller was guessed");
}

static void dump_with_go_build_id(const char *id)
{
	sh("echo '.section .note.go.buildid, \"a\", @note; .balign 4; .long 4, %zu, 4; "
	   ".ascii \"Go\"; .short 0; .ascii \"%s\"; .balign 4' >id.s",
	   strlen(id), id);
	dump("gcc -Wl,--build-id=none,-z,noexecstack id.s", 0x33);
}

TEST(go_build_id_is_proof_unless_it_is_a_placeholder)
{
	dump_with_go_build_id("0123456789abcdefghij/0123456789abcdefghij/"
			      "0123456789abcdefghij/0123456789abcdefghij");
	require_found(NULL, 0);
	dump_with_go_build_id("redacted");
	require_found(NULL, PROC_OBJECT_UNVERIFIED);
}

TEST(without_elf_headers_the_relocated_data_tells_builds_apart)
{
	dump("gcc", 0x03);
	require_found(NULL, PROC_OBJECT_UNVERIFIED);

	crash_build("gcc -DPADDING", "crash");
	require_missing("/", "its dynamic section is not the core's");

	/* This build differs only in where one constant pointer leads. */
	crash_build("gcc", "crash");
	struct edit edit = edit_open("crash");
	*(uint64_t *)edit_contents(&edit, ".data.rel.ro") += 1;
	edit_close(&edit);
	require_missing("/", "its pointers to functions are not the core's");
}

TEST(deleted_program_is_found_by_its_build_id)
{
	crash_build("gcc", "crash");
	crash = crash_start("./crash");
	sh("cp crash copy && rm crash");
	core_by_death(&crash.process, 0, "dump");
	require_missing(NULL, "No such file");
	sh("mv copy crash");
	require_found(NULL, PROC_OBJECT_DELETED);
}

TEST(fifo_or_device_in_place_of_a_file_is_not_opened)
{
	dump("gcc", 0x33);
	sh("rm crash && mkfifo crash");
	require_missing(NULL, "not a regular file");
	sh("rm crash && ln -s /dev/zero crash");
	require_missing(NULL, "not a regular file");
}

static void reverse(void *items, size_t count, size_t size)
{
	char *bytes = items;
	for (size_t i = 0; i < count / 2 * size; i++) {
		char *other = &bytes[(count - 1 - i / size) * size + i % size];
		char byte = bytes[i];
		bytes[i] = *other;
		*other = byte;
	}
}

/* Turns round the order of the segments, and that of the entries and paths of NT_FILE. */
static void reverse_mappings(void)
{
	struct edit core = edit_open("dump");
	const Elf64_Ehdr *header = edit_header(&core);
	reverse(core.bytes + header->e_phoff + sizeof(Elf64_Phdr), header->e_phnum - 1U,
		sizeof(Elf64_Phdr));

	char *note = (char *)core.bytes + note_offset("dump", NT_FILE);
	uint64_t count;
	memcpy(&count, note, sizeof(count));
	reverse(note + 2 * sizeof(uint64_t), count, 3 * sizeof(uint64_t));
	char *paths = note + (2 + 3 * count) * sizeof(uint64_t);
	char *end = paths;
	for (uint64_t i = 0; i < count; i++, end += strlen(end) + 1)
		reverse(end, strlen(end), 1);
	reverse(paths, (size_t)(end - paths) - 1, 1);
	edit_close(&core);
}

/* Linux 6.12 orders them by size. Later kernels need kernel.core_sort_vma, which is not ours. */
TEST(mappings_may_come_in_any_order)
{
	dump("gcc", 0x33);
	const char *list = "eu-readelf -n dump | grep -E '^ +[0-9a-f]+-[0-9a-f]+ '";
	sh("%s >in-order", list);
	reverse_mappings();
	sh("%s | tac | diff in-order - >&2", list);
	require_found(NULL, 0);
}

static void drop_note(uint32_t type, const char *name)
{
	const uint32_t unknown_type = 0x7777;
	patch_file("dump", note_offset("dump", type) - 8 - sizeof(unknown_type), &unknown_type,
		   sizeof(unknown_type));
	sh("! eu-readelf -n dump | grep -w %s", name);
}

/* gdb leaves that note out if the main thread has exited. */
TEST(gcore_without_the_note_of_its_process_is_not_taken_for_the_kernels)
{
	crash_build("gcc", "crash");
	crash = crash_start("./crash");
	core_by_gcore(crash.process.pid, "dump");
	target_stop(&crash.process);
	drop_note(NT_PRPSINFO, "PRPSINFO");
	struct proc_handle *handle = open_core("dump", NULL);
	ATF_REQUIRE_EQ(PROC_CORE_BY_DEBUGGER, info_of(handle).flags);
	proc_free(handle);
}

TEST(link_map_stands_in_for_a_missing_list_of_files)
{
	static const unsigned filters[] = { 0x33, 0x03 };
	crash_build("gcc -DLOADS", "crash");
	for (size_t i = 0; i < 2 * COUNT(filters); i++) {
		crash = crash_start("./crash 0 libm.so.6 +libm.so.6");
		const char *list = "--json | jq -c '[.address, .build_id, .namespace]'";
		sh("echo %#x >/proc/%d/coredump_filter; proctool objects -p %d %s >live",
		   filters[i / 2], crash.process.pid, crash.process.pid, list);
		if (i % 2 == 0) {
			core_by_death(&crash.process, 0, "dump");
		} else {
			core_by_gcore(crash.process.pid, "dump");
			target_stop(&crash.process);
		}
		drop_note(NT_FILE, "FILE");
		require_found(NULL, filters[i / 2] & 0x10 ? 0 : PROC_OBJECT_UNVERIFIED);
		sh("proctool objects --core dump %s | diff live - >&2", list);
	}
}
