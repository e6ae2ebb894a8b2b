/* SPDX-License-Identifier: BSD-2-Clause */
/* Whole cores, by the kernel and by gcore, against the live process, gdb and elfutils. */
#include <signal.h>
#include <sys/wait.h>

#include "target/core_checks.h"

static const char *const both[] = { "by-gcore", "dump" };

static struct crash crash;
static bool by_kernel;

static void dump_both(void)
{
	core_by_gcore(crash.process.pid, "by-gcore");
	by_kernel = core_by_death(&crash.process, 0, "dump");
}

static int print_mapping(const rd_loadobj_t *mapping, void *file)
{
	return fprintf(file, "%08" PRIxPTR "-%08" PRIxPTR " %c%c%c\n", mapping->rdl_saddr,
		       mapping->rdl_eaddr, mapping->rdl_prot & RD_RDL_R ? 'r' : '-',
		       mapping->rdl_prot & RD_RDL_W ? 'w' : '-',
		       mapping->rdl_prot & RD_RDL_X ? 'x' : '-') < 0;
}

/* ./maps is from /proc. gcore leaves out anonymous memory that it cannot read. */
static void require_file_mappings(struct proc_handle *handle)
{
	FILE *file = fopen("mappings", "we");
	ATF_REQUIRE_EQ(RD_OK, rd_loadobj_iter(proc_rdagent(handle), print_mapping, file));
	fclose(file);
	sh("! awk '$5 != 0 || $6 == \"[vdso]\" { print $1, substr($2, 1, 3) }' maps | grep -vxFf "
	   "mappings >&2");
}

static void check_build(const char *compiler, bool eu_stack_can)
{
	crash_build(compiler, "crash");
	crash = crash_start("./crash");
	sh("cat /proc/%d/maps >maps", crash.process.pid);
	dump_both();
	for (size_t i = 0; i < COUNT(both); i++) {
		struct proc_handle *handle = open_core(both[i], NULL);
		require_whole_crash(handle, &crash);
		require_file_mappings(handle);
		ATF_REQUIRE_EQ(strstr(compiler, "-m32") != NULL ? PR_MODEL_ILP32 : PR_MODEL_LP64,
			       proc_getmodel(handle));
		ATF_REQUIRE(addr_of(handle, "[vdso]", "__vdso_time") != 0);
		if (eu_stack_can)
			require_stacks_of_eu_stack(handle, both[i], "crash");
		if (both[i][0] == 'd')
			REQUIRE_HEX(CRASH_FAULT_ADDR, info_of(handle).fault_addr);
		proc_free(handle);
	}
}

TEST(position_independent_program)
{
	check_build("gcc -O2", true);
}

TEST(program_of_32_bits)
{
	check_build("gcc -m32 -no-pie", true);
}

TEST(static_program)
{
	check_build("gcc -static", true);
}

TEST(static_position_independent_program)
{
	check_build("gcc -static-pie", false);
}

TEST(program_whose_segments_share_a_page)
{
	check_build("clang -fuse-ld=lld -Wl,--build-id", false);
}

TEST(program_on_musl)
{
	check_build("musl-gcc", false);
}

static void require_registers_of_gdb(const char *compiler, const char *by_dwarf_number)
{
	crash_build(compiler, "crash");
	crash = crash_start("./crash");
	core_by_death(&crash.process, 0, "dump");
	struct proc_handle *handle = open_core("dump", NULL);
	struct proc_regs regs;
	REQUIRE_OK(proc_get_regs(handle, 0, &regs));

	char *rest =
		sh("gdb -nx -batch --readnever -c dump -ex 'info registers pc sp eflags %s' 2>&1 | "
		   "awk '$2 ~ /^0x/ && !/^#/ { print $2 }'",
		   by_dwarf_number);
	REQUIRE_HEX(strtoull(rest, &rest, 16), regs.pc);
	REQUIRE_HEX(strtoull(rest, &rest, 16), regs.sp);
	REQUIRE_HEX(strtoull(rest, &rest, 16), regs.flags);
	size_t count = 0;
	for (; *rest != '\0'; count++)
		REQUIRE_HEX(strtoull(rest, &rest, 16), regs.dwarf[count]);
	REQUIRE_HEX(((uint64_t)1 << count) - 1, regs.known);

	const uint64_t named[] = { regs.pc, regs.sp, regs.dwarf[0],
				   regs.dwarf[count == 9 ? 2 : 1] };
	for (size_t i = 0; i < COUNT(named); i++) {
		unsigned long value;
		REQUIRE_OK(proc_regget(handle, (proc_reg_t)i, &value));
		REQUIRE_HEX(named[i], value);
	}
	ATF_REQUIRE_ERRNO(ESRCH, proc_get_regs(handle, 1, &regs) == -1);
	proc_free(handle);
}

TEST(registers_are_those_that_gdb_shows)
{
	require_registers_of_gdb(
		"gcc", "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip");
	require_registers_of_gdb("gcc -m32", "eax ecx edx ebx esp ebp esi edi eip");
}

static void require_no_signal(struct proc_handle *handle)
{
	ATF_REQUIRE_EQ(0, info_of(handle).signal);
	REQUIRE_HEX(PROC_UNKNOWN, info_of(handle).fault_addr);
	ATF_REQUIRE_EQ(PR_REQUESTED, proc_getlwpstatus(handle)->pr_why);
	ATF_REQUIRE_ERRNO(ENODATA, proc_getwstat(handle) == -1);
}

static struct proc_handle *open_at_signal(int signal, int code)
{
	struct proc_handle *handle = open_core("dump", NULL);
	int status = proc_getwstat(handle);
	if (by_kernel)
		ATF_REQUIRE(WIFSIGNALED(status) && WTERMSIG(status) == signal && WCOREDUMP(status));
	else
		ATF_REQUIRE(status == -1 && errno == ENODATA);
	ATF_REQUIRE_EQ(by_kernel ? 0 : PROC_CORE_BY_DEBUGGER, info_of(handle).flags);
	ATF_REQUIRE_EQ(PR_SIGNALLED, proc_getlwpstatus(handle)->pr_why);
	ATF_REQUIRE_EQ(signal, proc_getlwpstatus(handle)->pr_what);
	ATF_REQUIRE_EQ(code, info_of(handle).signal_code);
	return handle;
}

static void require_fault(void)
{
	struct proc_handle *handle = open_at_signal(SIGSEGV, SEGV_MAPERR);
	ATF_REQUIRE_EQ(PS_DEAD, proc_state(handle));
	ATF_REQUIRE_STREQ("crash", info_of(handle).command);
	REQUIRE_CONTAINS(info_of(handle).args, by_kernel ? "./crash 0" : "./crash");
	ATF_REQUIRE_EQ(info_of(handle).full_size, info_of(handle).file_size);
	REQUIRE_HEX(CRASH_FAULT_ADDR, info_of(handle).fault_addr);
	ATF_REQUIRE_EQ(crash.worker, proc_stopped_thread(handle));
	proc_free(handle);
}

TEST(fault_gives_its_signal_thread_and_address)
{
	crash_build("gcc", "crash");
	crash = crash_start("./crash 0");
	by_kernel = core_by_death(&crash.process, 0, "dump");
	require_fault();
}

TEST(gcore_at_a_fault_gives_them_too)
{
	static const char *const compilers[] = { "gcc", "gcc -m32" };
	for (size_t i = 0; i < COUNT(compilers); i++) {
		crash_build(compilers[i], "crash");
		crash = crash_start("./crash 0");
		core_by_gcore_at_signal(&crash.process, 0, "dump");
		require_fault();
		REQUIRE_CONTAINS(sh("proctool stack --core dump"), ": stopped by SIGSEGV");
	}
}

TEST(signal_that_was_sent_gives_its_sender_and_no_address)
{
	crash_build("gcc", "crash");
	crash = crash_start("./crash");
	by_kernel = core_by_death(&crash.process, SIGSEGV, "dump");
	struct proc_handle *handle = open_at_signal(SIGSEGV, SI_USER);
	ATF_REQUIRE_EQ(by_kernel ? getpid() : strtol(sh("cat sender"), NULL, 10),
		       info_of(handle).sender);
	REQUIRE_HEX(PROC_UNKNOWN, info_of(handle).fault_addr);
	proc_free(handle);
}

TEST(gcore_at_a_breakpoint_or_after_an_attach_has_no_signal)
{
	crash_build("gcc", "crash");
	crash = crash_start("./crash");
	core_by_gcore(crash.process.pid, "by-gcore");
	target_stop(&crash.process);
	sh("gdb -nx -batch --readnever -ex 'break crash_inner' -ex run -ex 'gcore dump' ./crash "
	   "2>&1 | grep 'Breakpoint 1, '");
	for (size_t i = 0; i < COUNT(both); i++) {
		struct proc_handle *handle = open_core(both[i], NULL);
		require_no_signal(handle);
		proc_free(handle);
	}
}

TEST(calls_that_would_change_it_are_refused)
{
	crash_build("gcc", "crash");
	crash = crash_start("./crash");
	core_by_death(&crash.process, 0, "dump");
	size_t descriptors = open_descriptors();
	struct proc_handle *handle = open_core("dump", NULL);
	unsigned long saved;
	struct proc_regs regs = { 0 };
	ATF_REQUIRE_ERRNO(EPERM, proc_continue(handle) == -1);
	ATF_REQUIRE_ERRNO(EPERM, proc_stop(handle) == -1);
	ATF_REQUIRE_ERRNO(EPERM, proc_wstatus(handle) == -1);
	ATF_REQUIRE_ERRNO(EPERM, proc_write(handle, "x", 1, crash.variable_addr) == -1);
	ATF_REQUIRE_ERRNO(EPERM, proc_regset(handle, REG_PC, 0) == -1);
	ATF_REQUIRE_ERRNO(EPERM, proc_set_regs(handle, 0, &regs) == -1);
	ATF_REQUIRE_ERRNO(EPERM, proc_bkptset(handle, crash.inner_addr, &saved) == -1);
	REQUIRE_CONTAINS(proc_errmsg(), "core file");
	ATF_REQUIRE_EQ(EPERM, proc_detach(handle, PRELEASE_KILL));
	ATF_REQUIRE_EQ(descriptors, open_descriptors());
}

TEST(lookups_agree_with_the_live_process)
{
	crash_build("gcc -DLOADS", "crash");
	sh("mkdir 'a b\nc' && gcc -shared -fPIC -o 'a b\nc/libx.so' \"$FIXTURES/symbols/sample.c\" "
	   "-DNAME=x");
	crash = crash_start("./crash 0 libm.so.6 +libm.so.6 './a b\nc/libx.so'");
	const char *script = "for t in objects symbols 'resolve libc:strlen libm:cos "
			     "a.out:crash_*'; do proctool $t --json $T; done | "
			     "jq -c 'del(.unverified, .found_at)'; proctool addr --source $T $A";
	sh("T='-p %d' A=%" PRIx64
	   "; { %s; } >live; grep -q '\"namespace\":1' live && grep -q '\"kind\":\"ifunc\"' live",
	   crash.process.pid, crash.inner_addr, script);

	struct proc_handle *live = attach(crash.process.pid, PATTACH_RDONLY);
	GElf_auxv_t expected[64];
	GElf_auxv_t found[64];
	ssize_t count = proc_get_auxv(live, expected, COUNT(expected));
	uint64_t malloc_addr = addr_of(live, "libc", "malloc");
	char code[8192];
	char read[sizeof(code)];
	ATF_REQUIRE_EQ(sizeof(code), proc_read(live, code, sizeof(code), malloc_addr));
	proc_free(live);

	dump_both();
	for (size_t i = 0; i < COUNT(both); i++) {
		sh("T='--core %s' A=%" PRIx64 "; { %s; } | diff live - >&2", both[i],
		   crash.inner_addr, script);
		struct proc_handle *handle = open_core(both[i], NULL);
		ATF_REQUIRE(count > 10 && proc_get_auxv(handle, found, COUNT(found)) == count);
		ATF_REQUIRE(memcmp(expected, found, (size_t)count * sizeof(found[0])) == 0);
		ATF_REQUIRE_EQ(sizeof(read), proc_read(handle, read, sizeof(read), malloc_addr));
		ATF_REQUIRE(memcmp(code, read, sizeof(code)) == 0);
		ATF_REQUIRE_ERRNO(EFAULT, proc_read(handle, read, 1, CRASH_FAULT_ADDR) == -1);

		struct proc_mapping mapping = { .size = sizeof(mapping) };
		REQUIRE_OK(proc_get_mapping(handle, malloc_addr, &mapping));
		ATF_REQUIRE(mapping.inode == 0 && mapping.flags == (MA_READ | MA_EXEC | MA_COW));
		proc_free(handle);
	}
}

static void check_filter(const char *path, unsigned filter)
{
	struct proc_handle *handle = open_core(path, NULL);
	REQUIRE_HEX(crash.inner_addr, addr_of(handle, "a.out", "crash_inner"));
	ATF_REQUIRE(addr_of(handle, "libc", "malloc") != 0);
	REQUIRE_CONTAINS(string_at(handle, crash.constant_addr) ?: proc_errmsg(), "read-only text");
	require_file_mappings(handle);

	/* The file has "as linked" there. */
	const char *variable = string_at(handle, crash.variable_addr);
	ATF_REQUIRE_MSG(variable != NULL ? strcmp(variable, "as changed") == 0
					 : errno == ENODATA && !(filter & 0x05),
			"%s, filter %#x", path, filter);
	if (filter & 0x01)
		require_whole_crash(handle, &crash);

	bool has_headers = filter & 0x14;
	ATF_REQUIRE_EQ(has_headers ? 0 : PROC_OBJECT_UNVERIFIED,
		       proc_find_object(handle, "libc")->flags);
	proc_free(handle);
}

TEST(every_coredump_filter_gives_names_and_never_stale_data)
{
	static const unsigned filters[] = { 0x00, 0x01, 0x04, 0x10, 0x3f };
	crash_build("gcc", "crash");
	for (size_t i = 0; i < COUNT(filters); i++) {
		crash = crash_start("./crash");
		sh("cd /proc/%d; echo %#x >coredump_filter; cat maps >\"$OLDPWD/maps\"",
		   crash.process.pid, filters[i]);
		dump_both();
		check_filter("by-gcore", filters[i]);
		check_filter("dump", filters[i]);
	}
}

static void check_real_program(const char *command, const char *program, const char *frame)
{
	struct target process = core_start(command);
	target_line(&process);
	sh("while grep -q '^State:.R' /proc/%d/task/*/status; do :; done", process.pid);
	core_by_death(&process, SIGABRT, "dump");
	struct proc_handle *handle = open_core("dump", NULL);
	require_stacks_of_eu_stack(handle, "dump",
				   format("$(readlink -f $(command -v %s))", program));
	REQUIRE_CONTAINS(stack_names(handle, process.pid), frame);
	proc_free(handle);
}

TEST(python_agrees_with_eu_stack)
{
	check_real_program("python3 -uc 'import ctypes; ctypes.CDLL(None).prctl(0x59616d61, "
			   "ctypes.c_ulong(-1)); input(\"ready\\n\")'",
			   "python3", "Py_BytesMain ");
}
