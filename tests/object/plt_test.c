/* SPDX-License-Identifier: BSD-2-Clause */
/* The names of PLT stubs, through proc_symbolize(). */
#include "dwarf/compare.h"

#define IMPORTS "-O1 -fno-builtin $FIXTURES/dwarf/imports.c"

static void require_stub(struct proc_handle *handle, uint64_t addr, const char *name,
			 const char *how)
{
	for (uint64_t offset = 0; offset < 6; offset += 5) {
		struct proc_location stub = locate(handle, addr + offset);
		ATF_REQUIRE_MSG(stub.name != NULL && strcmp(stub.name, name) == 0,
				"%s: %#" PRIx64 " is %s, not %s", how, addr + offset, stub.name,
				name);
		ATF_REQUIRE_EQ(PROC_NAMED, stub.reason);
		REQUIRE_HEX(addr, stub.start);
		REQUIRE_HEX(offset, stub.offset);
	}
}

/* objdump cannot name every linker's stubs, but the source has main()'s calls, in order. */
static void require_calls_named(const char *compiler)
{
	static const char *const called[] = { "malloc@plt", "free@plt", "puts@plt", "getpid@plt" };
	sh("%s -o program " IMPORTS " 2>/dev/null && llvm-strip -o stripped program", compiler);
	char *targets = sh("llvm-objdump -d --disassemble-symbols=main program | grep -v thunk | "
			   "sed -n 's/.*\t\\(call[lq]\\|bl\\)\t0x\\([0-9a-f]*\\).*/\\2/p'");

	struct proc_handle *handle = open_file("stripped", NULL);
	size_t count = 0;
	for (char *line; (line = strsep(&targets, "\n")) != NULL;) {
		ATF_REQUIRE(count < COUNT(called));
		require_stub(handle, strtoull(line, NULL, 16), called[count++], compiler);
	}
	ATF_REQUIRE_EQ(COUNT(called), count);
	proc_free(handle);
}

static void require_all_ways_named(const char *linker, const char *ibt)
{
	static const char *const kinds[] = { "-m64", "-m64 -no-pie -fno-pie", "-m32",
					     "-m32 -no-pie -fno-pie", "-m32 -shared -fPIC" };
	const char *const bindings[] = { "-Wl,-z,lazy", "-Wl,-z,now", ibt };
	for (size_t i = 0; i < COUNT(kinds); i++)
		for (size_t j = 0; j < COUNT(bindings) && bindings[j] != NULL; j++)
			require_calls_named(
				format("gcc -fuse-ld=%s %s %s", linker, kinds[i], bindings[j]));
}

TEST(stubs_of_gnu_ld_are_named)
{
	require_all_ways_named("bfd", "-Wl,-z,ibtplt");
}

TEST(stubs_of_gold_are_named)
{
	require_all_ways_named("gold", NULL);
}

TEST(stubs_of_lld_are_named)
{
	require_all_ways_named("lld", "-Wl,-z,force-ibt");
}

TEST(stubs_of_mold_are_named)
{
	require_all_ways_named("mold", NULL);
}

TEST(x32_stubs_are_named)
{
	require_calls_named("gcc -mx32 -nostdlib -shared -fPIC");
	require_calls_named("gcc -mx32 -nostdlib -shared -fPIC -Wl,-z,ibtplt");
}

TEST(aarch64_stubs_are_named)
{
#define AARCH64 "clang --target=aarch64-linux-gnu -nostdlib -shared -fPIC "
	require_calls_named(AARCH64 "-fuse-ld=lld");
	require_calls_named(AARCH64 "-fuse-ld=lld -Wl,-z,force-bti,-z,pac-plt");
	require_calls_named(AARCH64 "--ld-path=/usr/bin/aarch64-linux-gnu-ld");
}

/* Compares with the intact file, whose names the cases above have checked. */
TEST(stubs_are_named_without_section_headers)
{
	static const char *const compilers[] = { "gcc",
						 "gcc -Wl,-z,now,-z,ibtplt",
						 "gcc -m32",
						 "gcc -m32 -no-pie -fno-pie",
						 "gcc -fuse-ld=gold",
						 "gcc -fuse-ld=lld -Wl,-z,force-ibt",
						 "gcc -fuse-ld=mold",
						 "gcc -m32 -fuse-ld=mold",
						 (AARCH64 "-fuse-ld=lld") };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		sh("rm -f program bare; %s -o program " IMPORTS
		   " 2>/dev/null && llvm-objcopy --strip-sections program bare",
		   compilers[i]);
		struct proc_handle *whole = open_file("program", NULL);
		struct proc_handle *bare = open_file("bare", NULL);
		const struct proc_object *object = proc_find_object(whole, "a.out");
		bool has_puts = false;
		for (uint64_t addr = object->addr; addr < object->addr + object->size; addr += 4) {
			const char *name = locate(bare, addr).name;
			if (name == NULL || strstr(name, "@plt") == NULL)
				continue;
			ATF_REQUIRE_STREQ(locate(whole, addr).name, name);
			has_puts |= strcmp(name, "puts@plt") == 0;
		}
		ATF_REQUIRE_MSG(has_puts || strstr(compilers[i], "-m32 -fuse-ld=mold") != NULL,
				"%s", compilers[i]);
		proc_free(whole);
		proc_free(bare);
	}
}

TEST(stubs_of_indirect_functions_need_no_section_headers)
{
	sh("cp $(gcc -print-file-name=libc.so.6) program && llvm-objcopy --strip-sections program "
	   "bare");
	char *stubs = sh("objdump -d -j .plt program | sed -n 's/ <.ABS.+.*@plt>:$//p' | grep .");
	struct proc_handle *handle = open_file("bare", NULL);
	uint64_t first = strtoull(stubs, NULL, 16);
	REQUIRE_CONTAINS(locate(handle, first).name, "@plt");
	REQUIRE_HEX(first, locate(handle, first).start);
	proc_free(handle);
}

TEST(a_function_that_only_jumps_through_the_got_is_no_stub)
{
	sh("echo 'int getppid(void); __attribute__((used, aligned(16))) static int parent(void) { "
	   "return getppid(); }' > parent.c && "
	   "gcc -O2 -fno-plt -fPIC -c parent.c && gcc -shared -fPIC -nostartfiles -o program "
	   "parent.o " IMPORTS " && llvm-objcopy --strip-sections program bare");
	struct proc_handle *handle = open_file("bare", NULL);
	ATF_REQUIRE(locate(handle, nm_value("program", "parent")).name == NULL);
	require_stub(handle, strtoull(sh("objdump -d program | grep '<puts@plt>:'"), NULL, 16),
		     "puts@plt", "bare");
	proc_free(handle);
}

TEST(every_stub_of_python_agrees_with_objdump)
{
	char *stubs = sh("objdump -d -j .plt -j .plt.got -j .plt.sec /usr/bin/python3 | "
			 "sed -n 's/^\\([0-9a-f]*\\) <\\(.*@plt\\)>:$/\\1 \\2/p' | grep .");
	struct proc_handle *handle = open_file("/usr/bin/python3", NULL);
	for (char *line; (line = strsep(&stubs, "\n")) != NULL;) {
		char *name;
		uint64_t addr = strtoull(line, &name, 16);
		require_stub(handle, addr, name + 1, "python3");
	}
	proc_free(handle);
}

static uint64_t section_addr(const char *name)
{
	return strtoull(sh("objdump -h program | awk '$2 == \"%s\" { print $4 }' | grep .", name),
			NULL, 16);
}

TEST(the_header_has_no_name_and_a_lazy_entry_has_that_of_its_stub)
{
	sh("gcc -Wl,-z,ibtplt,-z,lazy -o program " IMPORTS);
	struct proc_handle *handle = open_file("program", NULL);
	for (uint64_t offset = 0; offset < 16; offset++)
		ATF_REQUIRE(locate(handle, section_addr(".plt") + offset).name == NULL);

	char *first =
		sh("objdump -d -j .plt.sec program | sed -n 's/.* <\\(.*\\)>:$/\\1/p' | head -1");
	require_stub(handle, section_addr(".plt") + 16, first, "the lazy half");
	proc_free(handle);
}

TEST(a_mangled_stub_is_demangled)
{
	sh("g++ -O2 -o program $FIXTURES/dwarf/classes.cc");
	uint64_t addr = strtoull(sh("objdump -d program | grep '<_Znwm@plt>:'"), NULL, 16);
	struct proc_handle *handle = open_file("program", NULL);
	ATF_REQUIRE_STREQ("_Znwm@plt", locate(handle, addr).name);
	ATF_REQUIRE_STREQ("operator new(unsigned long)@plt", locate(handle, addr).demangled);
	proc_free(handle);
}

TEST(a_static_programs_stubs_are_named_after_indirect_functions)
{
	static const char *const compilers[] = { "gcc", "gcc -m32", "gcc -fuse-ld=lld" };
	sh("echo 'long strnlen(char *, long); int main(int c, char **v) { return strnlen(*v, c); "
	   "}' > main.c");
	for (size_t i = 0; i < COUNT(compilers); i++) {
		sh("%s -static -fno-pie -fno-builtin -o program main.c", compilers[i]);
		char *target = sh("objdump --disassemble=main program | sed -n 's/.*\tcall *//p'");
		struct proc_handle *handle = open_file("program", NULL);
		require_stub(handle, strtoull(target, NULL, 16), "strnlen@plt", compilers[i]);
		proc_free(handle);
	}
}
