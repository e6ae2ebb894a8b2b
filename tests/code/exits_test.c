/* SPDX-License-Identifier: BSD-2-Clause */
/* A function's returns and tail calls. The compilers and objdump say where they are. */
#include "support/host.h"
#include "support/support.h"

#define FIXTURE(name) "\"$FIXTURES/code/" name "\""

struct listing {
	FILE *lines;
	size_t count;
	struct proc_exit last;
};

static int list_exit(void *arg, const struct proc_exit *exit)
{
	struct listing *listing = arg;
	if (listing->lines != NULL)
		fprintf(listing->lines, "%08" PRIx64 " %08x\n", exit->addr, exit->kind);
	listing->count++;
	listing->last = *exit;
	listing->last.callee = exit->callee != NULL ? format("%s", exit->callee) : NULL;
	return 0;
}

static struct proc_handle *open_file(const char *path)
{
	struct proc_handle *handle = proc_open_file(path, NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	return handle;
}

/*
 * Writes the exits of the functions in ./starts to ./found, and the start and reason of each that
 * is refused to ./refused. Returns how many those are.
 */
static size_t list_all_exits(const char *path)
{
	struct proc_handle *handle = open_file(path);
	struct listing listing = { .lines = fopen("found", "w") };
	FILE *starts = fopen("starts", "r");
	FILE *refused = fopen("refused", "w");
	size_t refusals = 0;
	for (char line[64]; fgets(line, sizeof(line), starts) != NULL;) {
		uint64_t addr = strtoull(line, NULL, 16);
		size_t before = listing.count;
		if (proc_visit_exits(handle, NULL, addr, list_exit, &listing) == 0)
			continue;
		ATF_REQUIRE_MSG(errno == ENOEXEC && listing.count == before, "%s", proc_errmsg());
		fprintf(refused, "%" PRIx64 " %s\n", addr, proc_errmsg());
		refusals++;
	}
	ATF_REQUIRE((fclose(starts) | fclose(refused) | fclose(listing.lines)) == 0);
	proc_free(handle);
	return refusals;
}

static void require_marked_exits(const char *path, const char *build)
{
	ATF_REQUIRE_MSG(list_all_exits(path) == 0, "%s, %s: %s", build, path, sh("cat refused"));
	const char *difference = sh("sort found | diff marked - || true");
	ATF_REQUIRE_MSG(*difference == '\0', "%s, %s: %s", build, path, difference);
}

static void build_marked(const char *compiler, const char *source, const char *linker)
{
	sh("%s -S -o - %s | awk -f " FIXTURE("mark_exits.awk") " >marked.s", compiler, source);
	sh("rm -f app stripped; %s -w -c marked.s && %s -w %s -o app marked.o && "
	   "strip -o stripped app",
	   compiler, compiler, linker);
	sh("objcopy --dump-section .exits=exits app copy && od -An -tx4 -w8 exits | cut -c2- | "
	   "sort >marked && test -s marked");
	sh("nm --defined-only marked.o | awk '$2 ~ /[TtW]/ && $3 !~ /cold$|pc_thunk|^.L/ { print "
	   "$3 }' >names && "
	   "nm --defined-only app | awk 'NR == FNR { ours[$1]; next } $3 in ours { print $1 }' "
	   "names - >starts");
}

static void compare_with_compiler(const char *compiler, const char *source, const char *linker)
{
	build_marked(compiler, source, linker);
	require_marked_exits("app", format("%s %s", compiler, linker));
	require_marked_exits("stripped", format("%s %s", compiler, linker));
}

TEST(exits_are_those_that_gcc_marks)
{
	static const char *const builds[][2] = {
		{ "-O0", "" },
		{ "-O2", "" },
		{ "-O2 -fno-plt -fcf-protection", "" },
		{ "-O2 -fno-pie", "-no-pie" },
		{ "-O2 -fno-omit-frame-pointer", "-fuse-ld=gold" },
		{ "-O2", "-fuse-ld=lld" },
		{ "-O2 -m32", "" },
		{ "-O2 -m32 -fno-pie", "-no-pie" },
	};
	for (size_t i = 0; i < COUNT(builds); i++)
		compare_with_compiler(format("gcc -dp %s", builds[i][0]), FIXTURE("exits.c"),
				      builds[i][1]);
}

TEST(exits_are_those_that_clang_marks)
{
	static const char *const builds[] = { "clang -O0", "clang -O2", "clang -O2 -m32" };
	for (size_t i = 0; i < COUNT(builds); i++)
		compare_with_compiler(builds[i], FIXTURE("exits.c"), "");
}

TEST(handlers_of_exceptions_have_exits_too)
{
	compare_with_compiler("g++ -dp -O2", FIXTURE("throws.cc"), "");
	compare_with_compiler("clang++ -O2", FIXTURE("throws.cc"), "");
}

/* mold sorts unwind data, which then no longer tells whose cold part is whose. */
TEST(unnamed_code_of_an_unknown_owner_is_refused)
{
	build_marked("gcc -dp -O2", FIXTURE("exits.c"), "-fuse-ld=mold");
	require_marked_exits("app", "mold");
	ATF_REQUIRE(list_all_exits("stripped") > 0);
	REQUIRE_CONTAINS(sh("cat refused"), "without symbols");
	ATF_REQUIRE_STREQ("", sh("sort found | comm -13 marked -"));
}

/* One of the cold parts is aligned as a function is. */
TEST(cold_part_that_looks_like_a_function_is_no_tail_call)
{
	static const char *const builds[][2] = { { "", "-fuse-ld=mold" },
						 { "-fno-reorder-functions", "" } };
	for (size_t i = 0; i < COUNT(builds); i++) {
		build_marked(format("gcc -dp -O2 %s", builds[i][0]), FIXTURE("shifted.c"),
			     builds[i][1]);
		ATF_REQUIRE_STREQ("16", sh("nm app | grep -c 'shifted.*cold'"));
		require_marked_exits("app", builds[i][1]);
		list_all_exits("stripped");
		ATF_REQUIRE_STREQ("", sh("sort found | comm -13 marked -"));
	}
}

TEST(unnamed_code_that_others_call_is_a_function)
{
	sh("gcc -O2 -fuse-ld=mold -rdynamic -s -o app " FIXTURE("exits.c"));
	REQUIRE_CONTAINS(sh("proctool resolve --exits -f app a.out:direct"), "tail-call");
}

TEST(cold_part_of_a_renamed_function_is_no_tail_call)
{
	sh("gcc -O2 -o app " FIXTURE("exits.c"));
	sh("objcopy --redefine-sym cold_part_without_a_frame=renamed app");
	REQUIRE_CONTAINS(sh("! proctool resolve --exits -f app a.out:renamed 2>&1"),
			 "a part that may be its own");
}

TEST(block_in_a_section_of_its_own_is_no_tail_call)
{
	sh("clang -O2 -fbasic-block-sections=all -o app " FIXTURE("exits.c"));
	REQUIRE_CONTAINS(sh("! proctool resolve --exits -f app a.out:conditional 2>&1"),
			 "a part that may be its own");
}

/* The address of the callee is worked out from that of one of the function's instructions. */
TEST(tail_call_in_the_large_code_model_is_no_jump_to_a_label)
{
	sh("clang -O2 -fPIC -mcmodel=large -o app " FIXTURE("exits.c"));
	REQUIRE_CONTAINS(sh("proctool resolve --exits -f app a.out:returns_from_cold_part"),
			 "tail-ptr");
}

static struct listing exits_of(struct proc_handle *handle, const char *name)
{
	struct listing listing = { 0 };
	REQUIRE_OK(proc_visit_exits(handle, NULL, addr_of(handle, "a.out", name), list_exit,
				    &listing));
	return listing;
}

TEST(exit_names_its_callee_and_its_condition)
{
	sh("clang -Os -o app " FIXTURE("exits.c") " && gcc -O2 -fno-plt -o got " FIXTURE(
		"exits.c"));
	struct proc_handle *handle = open_file("app");
	struct proc_exit exit = exits_of(handle, "direct").last;
	REQUIRE_HEX(addr_of(handle, "a.out", "helper"), exit.callee_addr);
	ATF_REQUIRE_STREQ("helper", exit.callee);
	ATF_REQUIRE(!exit.is_conditional && !exit.is_cold && exit.size == sizeof(exit));
	ATF_REQUIRE_STREQ("puts@plt", exits_of(handle, "imported").last.callee);
	ATF_REQUIRE_EQ(0, exits_of(handle, "never_returns").count);
	proc_free(handle);

	REQUIRE_CONTAINS(sh("proctool resolve --exits -f app a.out:conditional"),
			 "conditional  to helper");
	ATF_REQUIRE_STREQ("tail-got puts",
			  sh("proctool resolve --exits --json -f got a.out:imported | "
			     "jq -r '.kind + \" \" + .callee'"));
	REQUIRE_CONTAINS(sh("proctool resolve --exits -f got a.out:cold_part_without_a_frame"),
			 "  cold  to rare");
	REQUIRE_CONTAINS(sh("proctool resolve --exits -f got libc:abort 2>&1"), "never returns");
	REQUIRE_CONTAINS(sh("! proctool resolve --exits -f app puts@plt 2>&1"), "has no exits");
}

static const char *refusal(struct proc_handle *handle, uint64_t addr, int error)
{
	struct listing listing = { 0 };
	ATF_REQUIRE_ERRNO(error, proc_visit_exits(handle, NULL, addr, list_exit, &listing) == -1);
	ATF_REQUIRE_EQ(0, listing.count);
	return format("%s", proc_errmsg());
}

TEST(doubtful_code_gives_a_reason_and_no_exit)
{
	static const char *const cases[][2] = {
		{ "data_after_return", "may be an exit or data" },
		{ "reads_its_code", "data among its code" },
		{ "skips_a_prefix", "middle of an instruction" },
		{ "bad_opcode", "unknown instruction" },
		{ "falls_through", "runs past its end" },
		{ "has_subroutine", "calls into the middle of itself" },
		{ "stores_a_label", "cannot be told from a jump to a label" },
		{ "switches_away", "cannot be told from a jump to a label" },
		{ "returns_elsewhere", "with its frame in place" },
		{ "jumps_to_its_end", "no symbol or unwind data" },
		{ "no_size", "gives its size" },
	};
	sh("gcc -shared -Wl,-Bsymbolic -o odd.so " FIXTURE("odd.s"));
	struct proc_handle *handle = open_file("odd.so");
	for (size_t i = 0; i < COUNT(cases); i++)
		REQUIRE_CONTAINS(refusal(handle, addr_of(handle, "a.out", cases[i][0]), ENOEXEC),
				 cases[i][1]);
	refusal(handle, addr_of(handle, "a.out", "plain") + 1, ENOEXEC);
	refusal(handle, 1, ENOENT);
	refusal(NULL, 1, EINVAL);
	proc_free(handle);
}

TEST(file_without_code_or_decoder_says_so)
{
	sh("echo 'int f(void) { return 1; }' >f.c && gcc -g -shared -o f.so f.c && "
	   "objcopy --only-keep-debug f.so f.debug && "
	   "clang --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -shared -o arm.so f.c");
	struct proc_handle *handle = open_file("arm.so");
	REQUIRE_CONTAINS(refusal(handle, addr_of(handle, "a.out", "f"), ENOTSUP), "for aarch64");
	proc_free(handle);
	handle = open_file("f.debug");
	REQUIRE_CONTAINS(refusal(handle, addr_of(handle, "a.out", "f"), ENOEXEC), "a debug file");
	proc_free(handle);
}

TEST(returns_of_real_libraries_are_those_of_objdump)
{
	static const char *const paths[] = { "$(gcc -print-file-name=libc.so.6)",
					     "$(gcc -print-file-name=libstdc++.so.6)" };
	for (size_t i = 0; i < COUNT(paths); i++) {
		const char *path = sh("realpath %s", paths[i]);
		sh("nm -DS %s | awk 'NF == 4 && $3 ~ /[TW]/ { print $1, $2 }' | sort -u >sizes && "
		   "cut -d' ' -f1 sizes >starts",
		   path);
		size_t refusals = list_all_exits(path);
		ATF_REQUIRE_MSG(refusals * 100 < strtoul(sh("wc -l <starts"), NULL, 10), "%s",
				sh("cat refused"));
		sh("objdump -d --no-show-raw-insn %s | grep -E ':\\s+(\\w+ )?(ret|j)' >branches",
		   path);
		ATF_REQUIRE_STREQ("", sh("python3 " FIXTURE("compare_exits.py")));
	}
}

TEST(breakpoints_do_not_change_the_exits_of_a_process)
{
	puppet_build(
		"gcc -O2 -Dmain=unused_main -c -o exits.o " FIXTURE("exits.c") " && gcc exits.o");
	struct target puppet = puppet_start("./puppet");
	struct proc_handle *handle = attach(puppet.pid, 0);
	uint64_t entry = addr_of(handle, "a.out", "switch_and_pointer");
	struct listing before = exits_of(handle, "switch_and_pointer");

	unsigned long saved;
	REQUIRE_OK(proc_bkptset(handle, entry, &saved));
	REQUIRE_OK(proc_bkptset(handle, before.last.addr, &saved));
	struct listing after = exits_of(handle, "switch_and_pointer");
	ATF_REQUIRE(before.count > 4 && after.count == before.count);
	REQUIRE_HEX(before.last.addr, after.last.addr);
	ATF_REQUIRE_STREQ("c3", sh("od -An -tx1 -N1 -j%" PRIu64 " puppet | tr -d ' '",
				   exits_of(handle, "computed_goto").last.file_offset));
	proc_free(handle);
	target_stop(&puppet);
}

TEST(code_without_a_file_is_read_from_memory_and_a_foreign_trap_is_refused)
{
	sh("gcc -O2 -shared -fPIC -Wl,-Bsymbolic -o libexits.so " FIXTURE("exits.c"));
	struct proc_handle *handle = open_file("libexits.so");
	size_t expected = exits_of(handle, "switch_and_pointer").count;
	proc_free(handle);

	sh("cp libexits.so gone.so");
	puppet_build("gcc");
	struct target puppet = puppet_start("./puppet");
	target_ask_addr(&puppet, "dlopen ./gone.so");
	sh("rm gone.so");
	host_lose_map_files();
	handle = attach(puppet.pid, 0);
	uint64_t entry = addr_of(handle, "gone.so", "switch_and_pointer");

	unsigned long saved;
	struct listing listing = { 0 };
	REQUIRE_OK(proc_bkptset(handle, entry, &saved));
	REQUIRE_OK(proc_visit_exits(handle, NULL, entry, list_exit, &listing));
	ATF_REQUIRE_EQ(expected, listing.count);

	/* To a second handle, the first one's breakpoint is just a trap. */
	struct proc_handle *reader = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_CONTAINS(refusal(reader, entry, ENOEXEC), "a trap may hide an instruction");
	proc_free(reader);
	proc_free(handle);
	target_stop(&puppet);
}
