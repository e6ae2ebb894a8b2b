/* SPDX-License-Identifier: BSD-2-Clause */
/* Cores that are truncated, damaged, huge or foreign, and files that are not cores. */
#include <fcntl.h>

#include "support/elf_edit.h"
#include "support/host.h"
#include "target/core_checks.h"

static struct crash crash;

static bool dump(void)
{
	crash_build("gcc", "crash");
	crash = crash_start("./crash");
	return core_by_death(&crash.process, 0, "dump");
}

static void require_refusal(const char *path, int error, const char *advice)
{
	size_t descriptors = open_descriptors();
	struct proc_handle *handle = proc_open_core(path, NULL);
	ATF_REQUIRE_MSG(handle == NULL && errno == error, "%s: %s", advice, proc_errmsg());
	REQUIRE_CONTAINS(proc_errmsg(), advice);
	ATF_REQUIRE_EQ(descriptors, open_descriptors());
}

TEST(what_is_not_a_core_is_refused_with_advice)
{
	dump();
	sh("xz -0 <dump >xz && gzip -1 <dump >gz && zstd <dump >zst && lz4 <dump >lz4 && mkfifo "
	   "pipe && : >empty && echo 'ProblemType: Crash' >report");
	require_refusal("xz", ENOEXEC, "xz -d");
	require_refusal("gz", ENOEXEC, "gzip -d");
	require_refusal("zst", ENOEXEC, "zstd -d");
	require_refusal("lz4", ENOEXEC, "lz4 -d");
	require_refusal("report", ENOEXEC, "apport-unpack");
	require_refusal("pipe", ESPIPE, "save it to a file");
	require_refusal("empty", ENOEXEC, "is empty");
	require_refusal("crash", ENOEXEC, "proc_open_file");
	require_refusal("/dev/zero", EINVAL, "not a regular file");
	require_refusal("absent", ENOENT, "absent");

	ATF_REQUIRE_ERRNO(ENOEXEC, proc_open_file("dump", NULL) == NULL);
	REQUIRE_CONTAINS(proc_errmsg(), "--core");
}

static void require_damage(size_t offset, uint64_t value, size_t size, const char *problem)
{
	sh("cp dump damaged");
	patch_file("damaged", offset, &value, size);
	require_refusal("damaged", ENOEXEC, problem);
}

TEST(damage_is_named)
{
	dump();
	host_cap(256, 10);
	size_t second_load = sizeof(Elf64_Ehdr) + 2 * sizeof(Elf64_Phdr);
	require_damage(EI_CLASS, 7, 1, "ELF header is invalid");
	require_damage(offsetof(Elf64_Ehdr, e_phentsize), 1, 2, "wrong size");
	require_damage(offsetof(Elf64_Ehdr, e_phoff), UINT64_MAX, 8, "within its program headers");
	require_damage(second_load + offsetof(Elf64_Phdr, p_offset), UINT64_MAX, 8,
		       "impossible offset");
	require_damage(second_load + offsetof(Elf64_Phdr, p_memsz), 1ULL << 47, 8, "overlap");
	require_damage(sizeof(Elf64_Ehdr), PT_NULL, 4, "no thread");
	require_damage(note_offset("dump", NT_PRSTATUS) - 16, UINT32_MAX, 4, "runs past the end");
	require_damage(note_offset("dump", NT_FILE), UINT64_MAX, 8, "list of mapped files");
	require_damage(note_offset("dump", NT_FILE) + 3 * sizeof(uint64_t), 1ULL << 47, 8,
		       "mapped files overlap");
}

TEST(zeroes_among_the_notes_are_not_taken_for_their_end)
{
	dump();
	static const char zeroes[512];
	const size_t header_and_name = sizeof(Elf64_Nhdr) + 8;
	patch_file("dump", note_offset("dump", NT_FPREGSET) - header_and_name, zeroes,
		   sizeof(zeroes));
	require_refusal("dump", ENOEXEC, "a note has no name");
}

/* Every page gives the whole core's bytes or an error. Returns how many were lost. */
static size_t compare_memory(struct proc_handle *whole, struct proc_handle *cut,
			     const Elf64_Phdr *segment, uint64_t size)
{
	size_t lost = 0;
	for (uint64_t skip = 0; skip < segment->p_filesz && skip < 64 * 4096; skip += 4096) {
		char expected[4096];
		char found[sizeof(expected)];
		uint64_t offset = segment->p_offset + skip;
		int left = offset >= size ? -1 : (int)(size - offset < 4096 ? size - offset : 4096);
		ATF_REQUIRE_EQ(sizeof(expected), proc_read(whole, expected, sizeof(expected),
							   segment->p_vaddr + skip));
		ATF_REQUIRE_EQ(left, proc_read(cut, found, sizeof(found), segment->p_vaddr + skip));
		if (left < 0)
			REQUIRE_CONTAINS(proc_errmsg(), "truncated");
		else
			ATF_REQUIRE(memcmp(expected, found, (size_t)left) == 0);
		lost += left < 0;
	}
	return lost;
}

TEST(truncated_core_gives_what_it_has_and_no_more)
{
	bool by_kernel = dump();
	struct edit core = edit_open("dump");
	const Elf64_Phdr *segments = (const Elf64_Phdr *)(core.bytes + edit_header(&core)->e_phoff);
	struct proc_handle *whole = open_core("dump", NULL);
	for (size_t size = 100001; size < core.size - 200000; size += core.size / 5) {
		sh("head -c %zu dump >cut", size);
		struct proc_handle *cut = open_core("cut", NULL);
		ATF_REQUIRE(info_of(cut).file_size == size && info_of(cut).full_size > size);
		size_t lost = 0;
		for (size_t i = 1; i < edit_header(&core)->e_phnum; i++)
			lost += compare_memory(whole, cut, &segments[i], size);
		ATF_REQUIRE(lost > 0);
		ATF_REQUIRE_EQ(by_kernel ? 2 : -1, proc_threads(cut, NULL, 0));
		if (by_kernel)
			REQUIRE_CONTAINS(stack_names(cut, 0), "crash_inner ");
		proc_free(cut);
	}
	proc_free(whole);
	free(core.bytes);
}

TEST(gcore_that_lost_its_notes_still_has_names_and_memory)
{
	crash_build("gcc", "crash");
	crash = crash_start("./crash");
	core_by_gcore(crash.process.pid, "dump");
	target_stop(&crash.process);
	sh("truncate -s %zu dump", note_offset("dump", NT_PRPSINFO));

	struct proc_handle *handle = open_core("dump", NULL);
	ATF_REQUIRE_STREQ("crash_inner", name_at(handle, crash.inner_addr));
	ATF_REQUIRE_STREQ("as changed", string_at(handle, crash.variable_addr));
	ATF_REQUIRE(addr_of(handle, "libc", "malloc") != 0);
	ATF_REQUIRE_ERRNO(ENODATA, proc_threads(handle, NULL, 0) == -1);
	REQUIRE_CONTAINS(proc_errmsg(), "truncated");
	proc_free(handle);
}

TEST(core_that_shrinks_under_a_handle_is_an_error)
{
	dump();
	struct proc_handle *handle = open_core("dump", NULL);
	REQUIRE_OK(truncate("dump", 100));
	ATF_REQUIRE_ERRNO(ESTALE, string_at(handle, crash.heap_addr) == NULL);
	ATF_REQUIRE_STREQ("crash_inner", name_at(handle, crash.inner_addr));
	proc_free(handle);
}

TEST(other_processor_has_memory_and_threads_but_no_registers)
{
	dump();
	patch_file("dump", offsetof(Elf64_Ehdr, e_machine), &(uint16_t){ EM_RISCV },
		   sizeof(uint16_t));
	struct proc_handle *handle = open_core("dump", NULL);
	struct proc_regs regs;
	ATF_REQUIRE_ERRNO(ENOTSUP, proc_get_regs(handle, 0, &regs) == -1);
	REQUIRE_CONTAINS(proc_errmsg(), "registers cannot be read");
	ATF_REQUIRE_EQ(2, proc_threads(handle, NULL, 0));
	ATF_REQUIRE_STREQ("on the heap", string_at(handle, crash.heap_addr));
	REQUIRE_CONTAINS(proc_find_object(handle, "a.out")->problem, "another processor");
	proc_free(handle);
}

/* Moves the program headers to the file's end, with `extra` segments after them. */
static void add_segments(const Elf64_Phdr *extra, size_t count)
{
	struct edit core = edit_open("dump");
	Elf64_Ehdr *header = edit_header(&core);
	size_t old_size = header->e_phnum * sizeof(*extra);
	patch_file("dump", core.size, core.bytes + header->e_phoff, old_size);
	patch_file("dump", core.size + old_size, extra, count * sizeof(*extra));

	const Elf64_Shdr first = { .sh_info = (uint32_t)(header->e_phnum + count) };
	header->e_phoff = core.size;
	header->e_phnum = PN_XNUM;
	header->e_shoff = core.size + old_size + count * sizeof(*extra);
	header->e_shnum = 1;
	patch_file("dump", header->e_shoff, &first, sizeof(first));
	patch_file("dump", 0, header, sizeof(*header));
	free(core.bytes);
}

/* vm.max_map_count keeps a real process from having so many, and is not ours to change. */
TEST(more_segments_than_the_elf_header_can_count)
{
	dump();
	static Elf64_Phdr extra[70000];
	for (size_t i = 0; i < COUNT(extra); i++)
		extra[i] = (Elf64_Phdr){ .p_type = PT_LOAD,
					 .p_flags = PF_R,
					 .p_vaddr = 0x100000 + i * 0x2000,
					 .p_memsz = 0x1000 };
	add_segments(extra, COUNT(extra));

	struct proc_handle *handle = open_core("dump", NULL);
	require_whole_crash(handle, &crash);
	ATF_REQUIRE(proc_addr2map(handle, extra[COUNT(extra) - 1].p_vaddr) != NULL);
	proc_free(handle);
	ATF_REQUIRE(proc_open_file("dump", NULL) == NULL);
	REQUIRE_CONTAINS(proc_errmsg(), "--core");
}

TEST(count_of_segments_that_was_cut_off_is_worked_out)
{
	dump();
	patch_file("dump", offsetof(Elf64_Ehdr, e_phnum), &(uint16_t){ PN_XNUM }, sizeof(uint16_t));
	patch_file("dump", offsetof(Elf64_Ehdr, e_shoff), &(uint64_t){ 1ULL << 32 },
		   sizeof(uint64_t));
	struct proc_handle *handle = open_core("dump", NULL);
	require_whole_crash(handle, &crash);
	ATF_REQUIRE(info_of(handle).full_size > info_of(handle).file_size);
	proc_free(handle);
}

TEST(huge_core_takes_no_address_space)
{
	dump();
	const uint64_t size = 10ULL << 30;
	add_segments(&(Elf64_Phdr){ .p_type = PT_LOAD,
				    .p_flags = PF_R | PF_W,
				    .p_offset = size / 8,
				    .p_vaddr = 1ULL << 32,
				    .p_filesz = size,
				    .p_memsz = size },
		     1);
	patch_file("dump", size / 8 + size - sizeof("last"), "last", sizeof("last"));

	struct proc_handle *handle = open_core("dump", NULL);
	require_whole_crash(handle, &crash);
	ATF_REQUIRE_STREQ("last", string_at(handle, (1ULL << 32) + size - sizeof("last")));
	proc_free(handle);
	const char *limit = host_is_sanitized() ? "true" : "ulimit -v 200000";
	REQUIRE_CONTAINS(sh("%s; proctool stack --core dump", limit), "crash_outer");
	REQUIRE_CONTAINS(sh("%s; ! proctool objects -f dump 2>&1", limit), "--core");
}
