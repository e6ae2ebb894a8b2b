/* SPDX-License-Identifier: BSD-2-Clause */
/* ELF headers in their rarer forms. */
#include "support/elf_edit.h"
#include "support/sample.h"

static void require_names_after(void (*change)(const struct edit *edit), bool by_addr)
{
	sample_build("alpha", "gcc -Wl,--build-id");
	uint64_t vaddr = nm_vaddr("libalpha.so", "alpha_hidden");
	const char *build_id = readelf_build_id("libalpha.so");
	struct edit edit = edit_open("libalpha.so");
	change(&edit);
	edit_close(&edit);

	struct proc_handle *handle = proc_open_file("libalpha.so", NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	ATF_REQUIRE_STREQ(build_id, proc_find_object(handle, "libalpha")->build_id);
	REQUIRE_HEX(vaddr, addr_of(handle, "libalpha", "alpha_hidden"));
	if (by_addr)
		REQUIRE_NAME(handle, vaddr, "alpha_hidden");
	proc_free(handle);
}

static void extend_numbers(const struct edit *edit)
{
	Elf64_Ehdr *header = edit_header(edit);
	Elf64_Shdr *first = (Elf64_Shdr *)(edit->bytes + header->e_shoff);
	first->sh_size = header->e_shnum;
	first->sh_link = header->e_shstrndx;
	first->sh_info = header->e_phnum;
	header->e_shnum = 0;
	header->e_shstrndx = SHN_XINDEX;
	header->e_phnum = PN_XNUM;
}

TEST(counts_may_lie_in_the_first_section_header)
{
	require_names_after(extend_numbers, true);
}

static void lose_program_headers(const struct edit *edit)
{
	edit_header(edit)->e_phoff = edit->size;
}

TEST(program_headers_beyond_the_end_leave_the_sections)
{
	require_names_after(lose_program_headers, false);
}

TEST(file_that_ends_inside_its_header_is_not_elf)
{
	sample_build("alpha", "gcc");
	sh("head -c %zu libalpha.so >stub", sizeof(Elf64_Ehdr) - 1);
	ATF_REQUIRE(proc_open_file("stub", NULL) == NULL && errno == ENOEXEC);
	REQUIRE_CONTAINS(proc_errmsg(), "is not an ELF file");
}
