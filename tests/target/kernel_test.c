/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_open_kernel() on a stand-in that the toolchain builds, through a sysroot. */
#include "support/sample.h"

#define KASLR 0x20000000

/* Where the lines of add_module() put the parts of two modules, which interleave. */
#define ALPHA_CODE 0xffffffffc0000000
#define BETA_CODE  0xffffffffc0003000
#define ALPHA_DATA 0xffffffffc0005000

static struct proc_options options = { .size = sizeof(options), .sysroot = "root" };

static void make_root(void)
{
	sh("$FIXTURES/kernel/make-root");
}

static struct proc_handle *open_kernel(const char *vmlinux)
{
	struct proc_handle *handle = proc_open_kernel(vmlinux, &options);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

static void require_refused(const char *vmlinux, int error, const char *cause)
{
	ATF_REQUIRE_ERRNO(error, proc_open_kernel(vmlinux, &options) == NULL);
	REQUIRE_CONTAINS(proc_errmsg(), cause);
}

static uint64_t linked(const char *symbol)
{
	return strtoull(sh("nm vmlinux | grep ' %s$'", symbol), NULL, 16);
}

static uint64_t loaded(const char *symbol)
{
	return linked(symbol) + KASLR;
}

static uint64_t true_size(const char *symbol)
{
	return strtoull(sh("nm -S vmlinux | grep ' %s$' | cut -d' ' -f2", symbol), NULL, 16);
}

static struct proc_location locate(struct proc_handle *handle, uint64_t addr)
{
	struct proc_location location;
	REQUIRE_OK(proc_symbolize(handle, &(struct proc_addr){ addr, false }, 1, &location,
				  sizeof(location)));
	return location;
}

/* The newest module comes first. `symbols` has "ADDRESS TYPE name" for each, with commas between.
 */
static void add_module(const char *name, uint64_t addr, unsigned size, const char *symbols)
{
	sh("cd root && mkdir -p sys/module/%s/notes && "
	   "echo '%s' | tr , '\\n' | sed 's/$/\\t[%s]/' >>proc/kallsyms && "
	   "echo '%s %u 0 - Live 0x%" PRIx64 " (O)' >>proc/modules",
	   name, symbols, name, name, size, addr);
}

/* Its folder is kept elsewhere, as sysfs never gives an inode's number to another. */
static void remove_module(const char *name)
{
	sh("cd root && mv sys/module/%s $(mktemp -d gone.XXXXXX) && "
	   "sed -i '/\\[%s\\]/d' proc/kallsyms && sed -i '/^%s /d' proc/modules",
	   name, name, name);
}

static void add_two_modules(void)
{
	add_module("alpha", ALPHA_CODE, 0x6000,
		   "ffffffffc0001800 t cleanup_module,ffffffffc0001800 t alpha_exit_the_module,"
		   "ffffffffc0000000 T alpha_read,ffffffffc0000010 t $x,"
		   "ffffffffc0005000 d alpha_count,0000000000031000 d alpha_per_cpu");
	add_module("beta", BETA_CODE, 0x1000, "ffffffffc0003000 t beta_write");
}

static int add_path(void *text, const struct proc_object *object)
{
	*(char **)text = format("%s%s", *(char **)text, object->path);
	return 0;
}

static char *object_paths(struct proc_handle *handle)
{
	char *text = format("%s", "");
	REQUIRE_OK(proc_visit_objects(handle, add_path, &text));
	return text;
}

TEST(functions_and_variables_are_named_under_kaslr)
{
	make_root();
	struct proc_handle *handle = open_kernel(NULL);
	const char *names[] = { "schedule", "__start_tty", "spin_lock",
				"entry",    "jiffies",	   "log_buffer" };
	for (size_t i = 0; i < COUNT(names); i++) {
		uint64_t addr = loaded(names[i]);
		REQUIRE_NAME(handle, addr, names[i]);
		REQUIRE_NAME(handle, addr + true_size(names[i]) - 1, names[i]);
		REQUIRE_HEX(addr, addr_of(handle, "kernel", names[i]));
	}
	struct proc_location location = locate(handle, loaded("schedule") + 2);
	ATF_REQUIRE_STREQ("[kernel]", location.object->path);
	ATF_REQUIRE_STREQ(readelf_build_id("vmlinux"), location.object->build_id);
	ATF_REQUIRE_EQ(PROC_OBJECT_PROGRAM | PROC_OBJECT_NO_BIAS, location.object->flags);
	REQUIRE_HEX(2, location.offset);
	REQUIRE_HEX(PROC_UNKNOWN, location.file_offset);
	proc_free(handle);
}

TEST(markers_and_padding_take_no_name_from_a_function)
{
	make_root();
	struct proc_handle *handle = open_kernel(NULL);
	REQUIRE_HEX(loaded("schedule"), addr_of(handle, "kernel", "_stext"));
	REQUIRE_NAME(handle, loaded("_stext"), "schedule");
	REQUIRE_NAME(handle, loaded("__lock_text_start"), "spin_lock");
	REQUIRE_NAME(handle, loaded("__copy_memory"), "copy_memory");
	REQUIRE_NAME(handle, loaded("padded") - 1, "__pfx_padded");
	REQUIRE_NAME(handle, loaded("padded"), "padded");
	proc_free(handle);
}

TEST(address_that_no_symbol_owns_has_no_name)
{
	make_root();
	struct proc_handle *handle = open_kernel(NULL);
	const uint64_t gaps[] = { loaded("__lock_text_end"), loaded("entry") - 1,
				  loaded("call_table") + true_size("call_table"),
				  loaded("_edata") };
	for (size_t i = 0; i < COUNT(gaps); i++)
		ATF_CHECK_EQ_MSG(PROC_NOT_COVERED, locate(handle, gaps[i]).reason, "gap %zu", i);

	const uint64_t outside[] = { loaded("_stext") - 1,
				     loaded("_etext"),
				     loaded("start_kernel"),
				     loaded("_end"),
				     linked("schedule"),
				     linked("cpu_number"),
				     (uintptr_t)&options,
				     0,
				     UINT64_MAX };
	for (size_t i = 0; i < COUNT(outside); i++)
		ATF_CHECK_EQ_MSG(PROC_UNMAPPED, locate(handle, outside[i]).reason, "place %zu", i);
	REQUIRE_NAME(handle, loaded("before_hole"), "before_hole");
	REQUIRE_NAME(handle, loaded("call_table"), "call_table");
	proc_free(handle);
}

TEST(per_cpu_offset_is_found_by_name_and_not_moved)
{
	make_root();
	struct proc_handle *handle = open_kernel("vmlinux");
	REQUIRE_HEX(linked("cpu_number"), addr_of(handle, "kernel", "cpu_number"));
	REQUIRE_NAME(handle, loaded("cpu_number"), "");
	proc_free(handle);
}

TEST(kernel_that_lists_only_functions_has_no_data)
{
	make_root();
	sh("sed -i -E '/ [BbDdRr] /d; / _end$/d' root/proc/kallsyms");
	struct proc_handle *handle = open_kernel(NULL);
	REQUIRE_NAME(handle, loaded("entry"), "entry");
	REQUIRE_NAME(handle, loaded("jiffies"), "");
	REQUIRE_NAME(handle, loaded("start_kernel"), "");
	proc_free(handle);
}

static unsigned line_of(const char *text)
{
	return (unsigned)strtoul(sh("grep -n '%s' $FIXTURES/kernel/kernel.c", text), NULL, 10);
}

TEST(vmlinux_gives_lines_and_true_sizes)
{
	make_root();
	struct proc_handle *handle = open_kernel("vmlinux");
	const struct proc_object *kernel = proc_find_object(handle, "kernel");
	REQUIRE_HEX(KASLR, kernel->bias);
	ATF_REQUIRE_EQ(PROC_OBJECT_PROGRAM, kernel->flags);

	struct proc_source chain[4];
	const struct proc_addr addr = { loaded("schedule") + 8, false };
	ATF_REQUIRE_EQ(2, proc_addr2source(handle, addr, chain, COUNT(chain), sizeof(*chain)));
	ATF_REQUIRE_STREQ("tick", chain[0].function);
	ATF_REQUIRE_EQ(line_of("the inlined line"), chain[0].line);
	ATF_REQUIRE_STREQ("schedule", chain[1].function);
	ATF_REQUIRE_EQ(line_of("the calling line"), chain[1].line);

	const struct proc_addr freed = { loaded("start_kernel"), false };
	ATF_REQUIRE_EQ(0, proc_addr2source(handle, freed, chain, COUNT(chain), sizeof(*chain)));
	REQUIRE_HEX(true_size("schedule"), locate(handle, addr.addr).size);
	REQUIRE_NAME(handle, loaded("schedule") + true_size("schedule"), "");
	REQUIRE_NAME(handle, loaded("call_table") + true_size("call_table") - 1, "call_table");
	proc_free(handle);
}

TEST(vmlinux_is_found_in_the_usual_places)
{
	make_root();
	const char *id = readelf_build_id("vmlinux");
	const char *places[] = { "usr/lib/debug/boot/vmlinux-6.1.0-test",
				 "usr/lib/debug/lib/modules/6.1.0-test/vmlinux",
				 "lib/modules/6.1.0-test/build/vmlinux", "boot/vmlinux-6.1.0-test",
				 format("usr/lib/debug/.build-id/%.2s/%s.debug", id, id + 2) };
	for (size_t i = 0; i < COUNT(places); i++) {
		sh("install -D vmlinux root/%s", places[i]);
		struct proc_handle *handle = open_kernel(NULL);
		const char *found = proc_find_object(handle, "kernel")->debug_path;
		REQUIRE_CONTAINS(found != NULL ? found : "none", places[i]);
		proc_free(handle);
		sh("rm root/%s", places[i]);
	}
}

TEST(vmlinux_of_another_build_is_refused)
{
	sh("$FIXTURES/kernel/make-root -O0 && mv vmlinux other");
	make_root();
	require_refused("other", ESTALE, format("its build ID is %s", readelf_build_id("other")));
	require_refused("missing", ENOENT, "missing");
	sh("gzip -k vmlinux && strip vmlinux -o stripped");
	require_refused("vmlinux.gz", ENOEXEC, "not a compressed vmlinuz");
	require_refused("stripped", ENOEXEC, "no symbol table");

	sh("install -D other root/boot/vmlinux-6.1.0-test");
	struct proc_handle *handle = open_kernel(NULL);
	ATF_REQUIRE(proc_find_object(handle, "kernel")->debug_path == NULL);
	proc_free(handle);

	sh("sed -i '/ _etext$/s/^ffffffffa\\(......\\)./ffffffffa\\1f/' root/proc/kallsyms");
	require_refused("vmlinux", ESTALE, "does not agree");
	sh("truncate -s 20 root/sys/kernel/notes");
	require_refused("vmlinux", ESTALE, "cannot be verified");
}

TEST(vmlinux_opens_as_a_file_though_its_segments_are_out_of_order)
{
	make_root();
	struct proc_handle *handle = proc_open_file("vmlinux", NULL);
	const char *names[] = { "schedule", "jiffies", "cpu_number", "start_kernel" };
	for (size_t i = 0; i < COUNT(names); i++) {
		REQUIRE_NAME(handle, linked(names[i]), names[i]);
		ATF_REQUIRE(proc_addr2map(handle, linked(names[i])) != NULL);
	}
	proc_free(handle);
}

TEST(each_module_is_an_object_though_they_interleave)
{
	make_root();
	add_two_modules();
	sh("cp root/sys/kernel/notes root/sys/module/beta/notes/.note.gnu.build-id");
	struct proc_handle *handle = open_kernel(NULL);
	ATF_REQUIRE_STREQ("[kernel][alpha][beta]", object_paths(handle));
	ATF_REQUIRE_STREQ(readelf_build_id("vmlinux"), locate(handle, BETA_CODE).object->build_id);
	ATF_REQUIRE_STREQ("[alpha]", locate(handle, ALPHA_DATA).object->path);

	REQUIRE_NAME(handle, ALPHA_CODE + 0x17ff, "alpha_read");
	REQUIRE_NAME(handle, ALPHA_CODE + 0x1fff, "alpha_exit_the_module");
	REQUIRE_NAME(handle, ALPHA_CODE + 0x2000, "");
	REQUIRE_NAME(handle, BETA_CODE + 0xfff, "beta_write");
	REQUIRE_NAME(handle, BETA_CODE + 0x1000, "");
	REQUIRE_NAME(handle, ALPHA_DATA, "alpha_count");
	REQUIRE_NAME(handle, ALPHA_DATA + 0x1000, "");
	REQUIRE_NAME(handle, 0x31000, "");
	REQUIRE_HEX(BETA_CODE, addr_of(handle, "beta", "beta_write"));
	REQUIRE_HEX(0x31000, addr_of(handle, "[alpha]", "alpha_per_cpu"));
	proc_free(handle);
}

TEST(init_code_of_a_module_has_no_name)
{
	make_root();
	add_two_modules();
	sh("printf 'ffffffffc0002000 t alpha_init\\t[alpha]\\n' >>root/proc/kallsyms");
	sh("sed -i '/^beta/s/Live/Loading/' root/proc/modules");
	struct proc_handle *handle = open_kernel(NULL);
	REQUIRE_NAME(handle, ALPHA_CODE + 0x2000, "");
	REQUIRE_NAME(handle, BETA_CODE, "");
	proc_free(handle);
}

TEST(generated_code_is_named_as_far_as_its_size_is_known)
{
	make_root();
	sh("printf 'ffffffffc000%%s t %%s\\t[%%s]\\n' 1000 ftrace_trampoline __builtin__ftrace "
	   "4640 bpf_prog_0123456789abcdef_second bpf 4100 bpf_prog_0123456789abcdef_first bpf "
	   "3000 kprobe_insn_page __builtin__kprobes >>root/proc/kallsyms");
	struct proc_handle *handle = open_kernel(NULL);
	REQUIRE_NAME(handle, 0xffffffffc0001fff, "ftrace_trampoline");
	REQUIRE_NAME(handle, 0xffffffffc0002000, "");
	REQUIRE_NAME(handle, 0xffffffffc0003fff, "kprobe_insn_page");
	REQUIRE_NAME(handle, 0xffffffffc0004100, "bpf_prog_0123456789abcdef_first");
	REQUIRE_NAME(handle, 0xffffffffc000463f, "");
	REQUIRE_CONTAINS(proc_find_object(handle, "bpf")->problem, "only the first byte");
	proc_free(handle);
}

TEST(module_that_replaces_another_gives_no_stale_name)
{
	make_root();
	add_two_modules();
	struct proc_handle *handle = open_kernel(NULL);
	const struct proc_location kept = locate(handle, ALPHA_CODE);
	const struct proc_location gone = locate(handle, BETA_CODE);

	remove_module("beta");
	add_module("beta", BETA_CODE, 0x1000, "ffffffffc0003000 t beta_rebuilt");
	REQUIRE_NAME(handle, BETA_CODE, "beta_rebuilt");
	remove_module("beta");
	REQUIRE_NAME(handle, BETA_CODE, "");
	ATF_REQUIRE_STREQ("[kernel][alpha]", object_paths(handle));

	add_module("gamma", BETA_CODE, 0x1000, "ffffffffc0003000 t gamma_open");
	sh("sleep 0.01");
	REQUIRE_NAME(handle, BETA_CODE, "gamma_open");
	ATF_REQUIRE(locate(handle, ALPHA_CODE).object == kept.object);
	ATF_REQUIRE_STREQ("beta_write", gone.name);
	proc_free(handle);
}

TEST(module_that_has_gone_has_no_name_even_if_kallsyms_is_hidden_since)
{
	make_root();
	add_two_modules();
	struct proc_handle *handle = open_kernel(NULL);
	remove_module("beta");
	sh("sed -i 's/^[0-9a-f]*/0000000000000000/' root/proc/kallsyms");
	REQUIRE_NAME(handle, BETA_CODE, "");
	REQUIRE_NAME(handle, ALPHA_CODE, "alpha_read");
	proc_free(handle);
}

TEST(hidden_addresses_fail_with_the_setting_to_change)
{
	static const struct {
		int restriction;
		int paranoia;
		const char *advice;
	} cases[] = {
		{ 2, 1, "kptr_restrict is 2" },
		{ 1, 1, "set kernel.kptr_restrict to 0, or have CAP_SYSLOG" },
		{ 0, 3, "set kernel.perf_event_paranoid to 1, or have CAP_SYSLOG" },
		{ 1, 2, "kptr_restrict to 0 and kernel.perf_event_paranoid to 1" },
	};
	make_root();
	sh("sed -i 's/^[0-9a-f]*/0000000000000000/' root/proc/kallsyms");
	for (size_t i = 0; i < COUNT(cases); i++) {
		sh("cd root/proc/sys/kernel && echo %d >kptr_restrict && echo %d "
		   ">perf_event_paranoid",
		   cases[i].restriction, cases[i].paranoia);
		require_refused(i % 2 == 0 ? NULL : "vmlinux", EPERM, cases[i].advice);
	}
}

TEST(damaged_kallsyms_is_refused)
{
	static const char *const cases[][2] = {
		{ "head -c -3", "cut short in line" },
		{ "sed '/ _etext$/,$d'", "it has no _etext" },
		{ "head -0", "it has no _stext" },
		{ "sed '9s/^f/x/'", "line 9 is damaged" },
		{ "sed '9s/^f//'", "line 9 is damaged" },
		{ "sed '9s/$/\\t[..\\/a]/'", "line 9 is damaged" },
		{ "sed '9s/^ffffffffa/ffffffffb/'", "line 10 is out of order" },
		{ "head -c 100000 /dev/zero", "line 1 is too long" },
	};
	make_root();
	sh("mv root/proc/kallsyms whole");
	require_refused(NULL, ENOENT, "/proc/kallsyms");
	for (size_t i = 0; i < COUNT(cases); i++) {
		sh("%s <whole >root/proc/kallsyms", cases[i][0]);
		require_refused(NULL, ENOEXEC, cases[i][1]);
	}
}

TEST(copy_from_a_terminal_gives_the_same_names)
{
	make_root();
	add_two_modules();
	sh("echo >>root/proc/kallsyms && sed -i 's/$/\\r/' root/proc/kallsyms root/proc/modules");
	struct proc_handle *handle = open_kernel(NULL);
	REQUIRE_NAME(handle, loaded("schedule"), "schedule");
	REQUIRE_NAME(handle, BETA_CODE, "beta_write");
	proc_free(handle);
}

TEST(module_whose_lines_are_cut_off_has_no_names)
{
	make_root();
	add_module("alpha", ALPHA_CODE, 0x1000,
		   "ffffffffc0000000 t first,ffffffffc0000200 t third,ffffffffc0000100 t second");
	add_module("beta", BETA_CODE, 0x1000, "ffffffffc0003000 t beta_write");
	sh("sed -i '/ second/,$d' root/proc/kallsyms");
	struct proc_handle *handle = open_kernel(NULL);
	REQUIRE_NAME(handle, ALPHA_CODE + 0x100, "");
	proc_free(handle);
}

static int accept_site(void *arg, const struct proc_site *site)
{
	(void)arg;
	(void)site;
	return 0;
}

TEST(calls_that_need_a_process_or_a_file_fail)
{
	make_root();
	struct proc_handle *handle = open_kernel("vmlinux");
	uint64_t addr = loaded("schedule");
	char byte;
	ATF_REQUIRE_ERRNO(ESRCH, proc_read(handle, &byte, 1, addr) < 0);
	REQUIRE_CONTAINS(proc_errmsg(), "no memory");
	ATF_REQUIRE(proc_unwind(handle, 0, &(struct proc_addr){ 0 }, 1, NULL) < 0);
	ATF_REQUIRE(proc_offset2addr(handle, proc_find_object(handle, "kernel"), 0, &addr) < 0);
	ATF_REQUIRE(proc_resolve(handle, "schedule+1", NULL, accept_site, NULL) < 0);
	ATF_REQUIRE(proc_name2ctf(handle, "kernel") == NULL);
	ATF_REQUIRE_STREQ("[kernel]", proc_addr2map(handle, addr)->pr_mapname);
	proc_free(handle);
}
