/* SPDX-License-Identifier: BSD-2-Clause */
/* A mapping's file and its path, and the auxiliary vector. The truth is the kernel's. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "environments/deployments.h"

static struct proc_mapping mapping_at(struct proc_handle *handle, uint64_t addr)
{
	struct proc_mapping mapping = { .size = sizeof(mapping) };
	REQUIRE_OK(proc_get_mapping(handle, addr, &mapping));
	ATF_REQUIRE(addr - mapping.addr < mapping.length);
	return mapping;
}

static void require_line_in_maps(pid_t pid, struct proc_mapping mapping, const char *permissions)
{
	REQUIRE_CONTAINS(sh("cat /proc/%d/maps", pid),
			 format("%" PRIx64 "-%" PRIx64 " %s %08" PRIx64 " %02x:%02x %" PRIu64 " ",
				mapping.addr, mapping.addr + mapping.length, permissions,
				mapping.file_offset, major(mapping.device), minor(mapping.device),
				mapping.inode));
}

static char *path_at(struct proc_handle *handle, uint64_t addr)
{
	char path[PATH_MAX];
	REQUIRE_OK(proc_mapping_path(handle, addr, path, sizeof(path)));
	return format("%s", path);
}

TEST(object_has_the_numbers_of_its_file_even_in_bss)
{
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	struct proc_mapping code = mapping_at(handle, target_ask_addr(&puppet, "own main"));
	require_line_in_maps(puppet.pid, code, "r-xp");
	REQUIRE_HEX(MA_READ | MA_EXEC | MA_COW, code.flags);
	ATF_REQUIRE(code.object == proc_find_object(handle, "a.out"));

	struct proc_mapping bss =
		mapping_at(handle, target_ask_addr(&puppet, "own puppet_bss_end"));
	ATF_REQUIRE(bss.object == code.object && bss.device == code.device);
	REQUIRE_HEX(code.inode, bss.inode);
	REQUIRE_HEX(PROC_UNKNOWN, bss.file_offset);
	const char *path = sh("realpath puppet");
	ATF_REQUIRE_STREQ(path, path_at(handle, bss.addr));

	char too_short[4] = "";
	ATF_REQUIRE_ERRNO(ERANGE, proc_mapping_path(handle, code.addr, too_short, 4) == -1);
	ATF_REQUIRE_ERRNO(EINVAL,
			  proc_get_mapping(handle, code.addr, &(struct proc_mapping){ 0 }) == -1);
	ATF_REQUIRE_ERRNO(ENOENT, proc_get_mapping(handle, 0, &code) == -1);
	finish(handle, &puppet);
}

TEST(memory_without_a_file_has_no_numbers_and_no_path)
{
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	const uint64_t addrs[] = { target_ask_addr(&puppet, "heap"),
				   proc_name2map(handle, "[vdso]")->pr_vaddr };
	for (size_t i = 0; i < COUNT(addrs); i++) {
		char path[PATH_MAX];
		REQUIRE_HEX(0, mapping_at(handle, addrs[i]).inode);
		ATF_REQUIRE_ERRNO(ENOENT,
				  proc_mapping_path(handle, addrs[i], path, PATH_MAX) == -1);
	}
	finish(handle, &puppet);
}

TEST(deleted_file_that_is_no_object_has_a_path)
{
	sh("seq 9999 >numbers && cp numbers copy");
	int fd = open("numbers", O_RDONLY);
	void *page = mmap(NULL, 4096, PROT_READ, MAP_SHARED, fd, 8192);
	sh("rm numbers && echo other >numbers");

	struct proc_handle *handle = attach(getpid(), PATTACH_RDONLY);
	struct proc_mapping mapping = mapping_at(handle, (uintptr_t)page);
	ATF_REQUIRE(mapping.object == NULL);
	require_line_in_maps(getpid(), mapping, "r--s");
	sh("cmp copy %s", path_at(handle, mapping.addr));
	proc_free(handle);
}

FINDING_TEST(path_leads_into_a_container)
{
	sample_build("alpha", "gcc");
	trickster_build();
	sh("mkdir app && echo other >app/lib.so");
	struct target puppet = puppet_start(format("%s ./puppet", unshared("-m")));
	trick(&puppet, "run_shell", "mount -t tmpfs none app && cp libalpha.so app/lib.so");
	target_ask_addr(&puppet, "dlopen ./app/lib.so");

	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	struct proc_mapping mapping = mapping_at(handle, proc_find_object(handle, "lib.so")->addr);
	require_line_in_maps(puppet.pid, mapping, "r--p");
	sh("cmp libalpha.so %s", path_at(handle, mapping.addr));
	finish(handle, &puppet);
}

static char *auxv_of(struct proc_handle *handle)
{
	GElf_auxv_t entries[64];
	ssize_t count = proc_get_auxv(handle, entries, COUNT(entries));
	ATF_REQUIRE_MSG(count > 0, "%s", proc_errmsg());
	REQUIRE_HEX(count, proc_get_auxv(handle, NULL, 0));

	char *text = "";
	for (ssize_t i = 0; i < count; i++) {
		uint64_t value;
		REQUIRE_OK(proc_get_auxval(handle, entries[i].a_type, &value));
		REQUIRE_HEX(entries[i].a_un.a_val, value);
		text = format("%s%" PRIu64 "=%" PRIu64 ",", text, entries[i].a_type, value);
	}
	return text;
}

static char *kernels_auxv(pid_t pid, int word_size)
{
	return sh("od -v -An -tu%d -w%d /proc/%d/auxv | "
		  "awk '$1 == 0 { exit } { printf \"%%s=%%s,\", $1, $2 }'",
		  word_size, 2 * word_size, pid);
}

TEST(auxiliary_vector_follows_an_exec_and_outlasts_the_process)
{
	puppet_build("gcc -m32");
	sh("mv puppet narrow");
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	const char *truth = kernels_auxv(puppet.pid, 8);
	ATF_REQUIRE_STREQ(truth, auxv_of(handle));
	ATF_REQUIRE_ERRNO(ENOENT, proc_get_auxval(handle, AT_NULL, &(uint64_t){ 0 }) == -1);

	target_ask(&puppet, "exec ./narrow");
	truth = kernels_auxv(puppet.pid, 4);
	ATF_REQUIRE_STREQ(truth, auxv_of(handle));
	target_stop(&puppet);
	ATF_REQUIRE_STREQ(truth, auxv_of(handle));
	proc_free(handle);

	handle = proc_open_file("puppet", NULL);
	ATF_REQUIRE_ERRNO(ESRCH, proc_get_auxv(handle, NULL, 0) == -1);
	proc_free(handle);
}
