/* SPDX-License-Identifier: BSD-2-Clause */
/* Which processor a file or a process is for, and the names of its system calls. */
#include <stddef.h>

#include "support/support.h"

static struct proc_handle *open_file(const char *path)
{
	struct proc_handle *handle = proc_open_file(path, NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s: %s", path, proc_errmsg());
	return handle;
}

/* Builds a program for clang's `target` as ./program. */
static struct proc_handle *open_cross_built(const char *target)
{
	sh("rm -f program && echo 'void _start(void) {}' | "
	   "clang --target=%s -fuse-ld=lld -nostdlib -static -w -x c -o program -",
	   target);
	return open_file("program");
}

static struct proc_processor processor_of(struct proc_handle *handle)
{
	struct proc_processor processor;
	REQUIRE_OK(proc_get_processor(handle, &processor, sizeof(processor)));
	return processor;
}

static void require_header_agrees(const struct proc_processor *processor, const char *path)
{
	const char *order = sh("readelf -h %s | sed -n 's/.*, \\(.*\\) endian/\\1/p'", path);
	ATF_REQUIRE_STREQ(order, processor->byte_order == ELFDATA2MSB ? "big" : "little");
	ATF_REQUIRE_STREQ(sh("readelf -h %s | sed -n 's/ *Class: *//p'", path),
			  processor->elf_class == ELFCLASS64 ? "ELF64" : "ELF32");
	ATF_REQUIRE_STREQ(sh("od -An -tu2 -j18 -N2 --endian=%s %s | tr -d ' '", order, path),
			  format("%u", processor->machine));
}

TEST(file_tells_its_processor_and_the_name_of_call_63)
{
	static const struct {
		const char *target;
		const char *name;
		const char *call_63; /* NULL if there is no table */
	} processors[] = {
		{ "x86_64-linux-gnu", "x86_64", "uname" },
		{ "x86_64-linux-gnux32", "x32", "uname" },
		{ "i386-linux-gnu", "i386", "dup2" },
		{ "aarch64-linux-gnu", "aarch64", "read" },
		{ "aarch64_be-linux-gnu", "aarch64", "read" },
		{ "riscv64-linux-gnu -mno-relax", "riscv64", "read" },
		{ "armv7-linux-gnueabihf", "arm", NULL },
		{ "powerpc-linux-gnu", "ppc", NULL },
		{ "powerpc64le-linux-gnu", "ppc64", NULL },
		{ "mips-linux-gnu", "mips", NULL },
		{ "mips64el-linux-gnuabi64", "mips64", NULL },
	};
	for (size_t i = 0; i < COUNT(processors); i++) {
		struct proc_handle *handle = open_cross_built(processors[i].target);
		struct proc_processor processor = processor_of(handle);
		ATF_REQUIRE_STREQ(processors[i].name, processor.name);
		ATF_REQUIRE_EQ(0, processor.page_size);
		require_header_agrees(&processor, "program");

		const char *call = proc_syscall_name(handle, 63);
		if (processors[i].call_63 != NULL) {
			ATF_REQUIRE_STREQ(processors[i].call_63, call);
			ATF_REQUIRE_EQ(call, proc_abi_syscall_name(processor.syscall_abi, 63));
			ATF_REQUIRE_STREQ(processor.name, proc_abi_name(processor.syscall_abi));
			ATF_REQUIRE((processor.syscall_abis >> processor.syscall_abi & 1) != 0);
		} else {
			ATF_REQUIRE(call == NULL && errno == ENOTSUP);
			REQUIRE_CONTAINS(proc_errmsg(), processors[i].name);
			ATF_REQUIRE_EQ(PROC_ABI_UNKNOWN, processor.syscall_abi);
			ATF_REQUIRE_EQ(0, processor.syscall_abis);
		}
		proc_free(handle);
	}
}

TEST(processor_without_a_table_has_only_its_header)
{
	struct proc_handle *handle = open_cross_built("riscv32-linux-gnu -mno-relax");
	struct proc_processor processor = processor_of(handle);
	require_header_agrees(&processor, "program");
	ATF_REQUIRE(processor.name == NULL && processor.syscall_abi == PROC_ABI_UNKNOWN);
	ATF_REQUIRE(processor.sp_reg == PROC_NO_REG && processor.pc_reg == PROC_NO_REG &&
		    processor.result_reg == PROC_NO_REG);
	ATF_REQUIRE(proc_syscall_name(handle, 63) == NULL && errno == ENOTSUP);
	ATF_REQUIRE(proc_abi_syscall_name(PROC_ABI_UNKNOWN, 63) == NULL && errno == ENOENT);
	ATF_REQUIRE(proc_abi_name(PROC_ABI_UNKNOWN) == NULL && errno == ENOENT);
	ATF_REQUIRE_STREQ("_start", name_at(handle, addr_of(handle, "a.out", "_start")));
	proc_free(handle);
}

/* Go's tables were made from each processor's own kernel headers. */
static void require_names_of_go(const char *target, const char *go_arch)
{
	struct proc_handle *handle = open_cross_built(target);
	char *lines = sh("awk '$1 ~ /^SYS_/ && $1 != \"SYS_ARCH_SPECIFIC_SYSCALL\" "
			 "{ print $3, tolower(substr($1, 5)) }' \"$(go env GOROOT)\"/src/cmd/"
			 "vendor/golang.org/x/sys/unix/zsysnum_linux_%s.go",
			 go_arch);
	const char *expected[PROC_MAX_SYSCALLS] = { 0 };
	for (char *line; (line = strsep(&lines, "\n")) != NULL;) {
		long number = strtol(line, &line, 10);
		ATF_REQUIRE(number >= 0 && number < PROC_MAX_SYSCALLS);
		expected[number] = strcmp(line + 1, "fstatat") == 0 ? "newfstatat" : line + 1;
	}

	/* Go and the kernel's headers differ in age, so leave out the calls since Linux 5.10. */
	for (long number = 0; number <= 440; number++) {
		const char *name = proc_syscall_name(handle, number);
		if (expected[number] == NULL && name != NULL && strncmp(name, "riscv_", 6) == 0)
			continue; /* older Go lacks RISC-V's own calls */
		ATF_CHECK_STREQ(expected[number] != NULL ? expected[number] : "none",
				name != NULL ? name : "none");
	}
	proc_free(handle);
}

TEST(aarch64_calls_have_the_names_that_go_gives_them)
{
	require_names_of_go("aarch64-linux-gnu", "arm64");
}

TEST(riscv64_calls_have_the_names_that_go_gives_them)
{
	require_names_of_go("riscv64-linux-gnu -mno-relax", "riscv64");
}

TEST(x32_file_has_the_calls_of_x32_and_not_of_x86_64_or_i386)
{
	struct proc_handle *handle = open_cross_built("x86_64-linux-gnux32");
	ATF_REQUIRE_EQ(PROC_ABI_X32, processor_of(handle).syscall_abi);
	ATF_REQUIRE_STREQ("execve", proc_syscall_name(handle, 520));
	ATF_REQUIRE(proc_syscall_name(handle, 59) == NULL && errno == ENOENT);
	proc_free(handle);
}

static struct proc_handle *create(char *const *argv)
{
	struct proc_handle *handle;
	REQUIRE_OK(proc_create(argv[0], argv, NULL, NULL, NULL, &handle));
	return handle;
}

static void require_registers_agree(struct proc_handle *handle)
{
	struct proc_processor processor = processor_of(handle);
	struct proc_regs regs;
	REQUIRE_OK(proc_regset(handle, REG_RVAL1, 0x1234));
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));
	REQUIRE_HEX(regs.sp, regs.dwarf[processor.sp_reg]);
	REQUIRE_HEX(regs.pc, regs.dwarf[processor.pc_reg]);
	REQUIRE_HEX(0x1234, regs.dwarf[processor.result_reg]);
}

TEST(processor_of_a_process_follows_an_exec)
{
	sh("echo 'int main(void) { return 0; }' | gcc -m32 -x c -o narrow -");
	struct proc_handle *handle = create((char *[]){ "/usr/bin/env", "./narrow", NULL });
	struct proc_processor processor = processor_of(handle);
	require_header_agrees(&processor, "/usr/bin/env");
	ATF_REQUIRE_EQ((size_t)sysconf(_SC_PAGESIZE), processor.page_size);
	require_registers_agree(handle);

	REQUIRE_OK(proc_continue(handle));
	ATF_REQUIRE_EQ(PS_STOP, proc_wstatus(handle));
	processor = processor_of(handle);
	require_header_agrees(&processor, "narrow");
	ATF_REQUIRE_EQ(PROC_ABI_I386, processor.syscall_abi);
	require_registers_agree(handle);
	REQUIRE_OK(proc_detach(handle, PRELEASE_KILL));
}

TEST(caller_with_a_shorter_structure_gets_only_that_much)
{
	struct proc_handle *handle = open_file("/usr/bin/env");
	struct proc_processor processor = { .sp_reg = 77 };
	REQUIRE_OK(proc_get_processor(handle, &processor, offsetof(struct proc_processor, sp_reg)));
	require_header_agrees(&processor, "/usr/bin/env");
	ATF_REQUIRE_EQ(77, processor.sp_reg);

	ATF_REQUIRE(proc_get_processor(NULL, &processor, sizeof(processor)) == -1 &&
		    errno == EINVAL);
	ATF_REQUIRE_ERRNO(EINVAL, proc_get_processor(handle, &processor, sizeof(void *)) == -1);
	ATF_REQUIRE(proc_get_processor(handle, NULL, 0) == -1 && errno == EINVAL);
	proc_free(handle);
}

/* Few kernels run x32 programs, so an i386 process puts on the header of one. */
static const char *processor_of_twin(unsigned machine)
{
	sh("cp program twin && printf '\\%o' | dd of=twin bs=1 seek=18 conv=notrunc status=none",
	   machine);
	struct target target = target_start("./program");
	ATF_REQUIRE_STREQ("ready", target_line(&target));
	struct proc_handle *handle = attach(target.pid, PATTACH_RDONLY);
	const char *name = processor_of(handle).name;
	proc_free(handle);
	target_stop(&target);
	sh("rm twin");
	return name;
}

TEST(header_tells_x32_from_i386_but_cannot_make_a_process_foreign)
{
	sh("gcc -m32 -static -Wl,-z,separate-code -o program \"$FIXTURES/arch/twin.c\"");
	ATF_REQUIRE_STREQ("i386", processor_of_twin(EM_386));
	ATF_REQUIRE_STREQ("x32", processor_of_twin(EM_X86_64));
	ATF_REQUIRE_STREQ("i386", processor_of_twin(EM_ARM));
}

/* The first two entries of DT_HASH are rewritten as GNU ld has them for s390x, in 64 bits. */
TEST(hash_table_with_64_bit_entries_gives_every_symbol)
{
	sh("for f in a b c d e; do echo \"void $f(void) {}\"; done | "
	   "clang --target=s390x-linux-gnu -fPIC -x c -c -o s390x.o - && "
	   "mold -shared --hash-style=sysv -o s390x.so s390x.o");
	const char *offset = sh("readelf -SW s390x.so | awk '/ HASH / { print $(NF - 6) }'");
	long count = strtol(sh("readelf --dyn-syms s390x.so | grep -c '^ *[0-9]*:'"), NULL, 10);
	sh("printf '\\0\\0\\0\\0\\0\\0\\0\\1\\0\\0\\0\\0\\0\\0\\0\\%lo' | "
	   "dd of=s390x.so bs=1 seek=$((0x%s)) conv=notrunc status=none && "
	   "llvm-objcopy --strip-sections s390x.so",
	   count, offset);

	struct proc_handle *handle = open_file("s390x.so");
	ATF_REQUIRE_STREQ("s390x", processor_of(handle).name);
	for (char name[] = "a"; name[0] <= 'e'; name[0]++)
		ATF_REQUIRE_STREQ(name, name_at(handle, addr_of(handle, "a.out", name)));
	proc_free(handle);
}
