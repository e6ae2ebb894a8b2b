/* SPDX-License-Identifier: BSD-2-Clause */
/* Stripped Go programs, named from the table that their runtime keeps. */
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "environments/deployments.h"
#include "support/elf_edit.h"

#define PURE	 "CGO_ENABLED=0"
#define WITH_C	 "CGO_ENABLED=1"
#define STRIPPED "-ldflags='-s -w'"

static void go_build(const char *environment, const char *flags)
{
	sh("mkdir -p source && cd source && cp \"$FIXTURES\"/deployments/gopher*.go . && "
	   "printf 'module gopher\\ngo 1.18\\n' >go.mod && env GOCACHE=\"$OLDPWD/cache\" "
	   "GOFLAGS=-buildvcs=false GOPROXY=off GOTOOLCHAIN=local %s go build %s -o ../gopher",
	   environment, flags);
}

static void require_go_names(int flags)
{
	struct target gopher = target_start("./gopher 2>&1");
	char *lines[16];
	size_t count = 0;
	while (strcmp(lines[count] = target_line(&gopher), "end") != 0)
		ATF_REQUIRE(++count < COUNT(lines));
	REQUIRE_HEX(6, count);

	struct proc_handle *handle = attach(gopher.pid, flags);
	for (size_t i = 0; i < count; i++) {
		char *name;
		uint64_t addr = strtoull(lines[i], &name, 16);
		name++;
		REQUIRE_NAME(handle, addr, name);
		REQUIRE_HEX(addr, addr_of(handle, "a.out", name));
		REQUIRE_SOURCE(handle, addr, "gopclntab");
		ATF_REQUIRE(strcmp(name_at(handle, addr - 1), name) != 0);
	}
	finish(handle, &gopher);
}

TEST(stripped_go_resolves)
{
	go_build(PURE, STRIPPED);
	require_go_names(LAZY);
	require_go_names(PATTACH_RDONLY);
}

TEST(stripped_go_with_cgo_resolves)
{
	go_build(WITH_C, STRIPPED);
	require_go_names(PATTACH_RDONLY);
}

TEST(go_without_section_headers_resolves)
{
	go_build(PURE, STRIPPED);
	sh("llvm-objcopy --strip-sections gopher");
	require_go_names(PATTACH_RDONLY);
}

static void require_go_library(void)
{
	go_build(WITH_C, "-buildmode=c-shared");
	uint64_t vaddr = nm_vaddr("gopher", "main.work");
	sh("strip gopher");
	struct target puppet = trickster_start();
	target_ask_addr(&puppet, "dlopen ./gopher");
	struct proc_handle *handle = attach(puppet.pid, PATTACH_RDONLY);
	REQUIRE_NAME(handle, maps_start(puppet.pid, "/gopher") + vaddr, "main.work");
	finish(handle, &puppet);
}

/* These share a case because they share a runtime, which takes seconds to compile. */
TEST(stripped_position_independent_go_resolves_however_it_is_linked)
{
	static const char *const linkers[] = { "-linkmode=internal", "-extldflags=-fuse-ld=bfd",
					       "-extldflags=-fuse-ld=lld" };
	for (size_t i = 0; i < COUNT(linkers); i++) {
		go_build(i == 0 ? PURE : WITH_C,
			 format("-buildmode=pie -ldflags='-s -w %s'", linkers[i]));
		require_go_names(PATTACH_RDONLY);
	}
	require_go_library();
}

TEST(stripped_32_bit_go_resolves)
{
	go_build(PURE " GOARCH=386", STRIPPED);
	require_go_names(PATTACH_RDONLY);
}

/* Go's runtime checks its table as it starts, so the program is held at its first instruction. */
static pid_t start_held(const char *path)
{
	pid_t pid = fork();
	if (pid == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execl(path, path, (char *)NULL);
		_exit(1);
	}
	int status;
	ATF_REQUIRE(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
	return pid;
}

static void end_held(struct proc_handle *handle, pid_t pid)
{
	proc_free(handle);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
}

TEST(table_agrees_with_the_symbols_that_were_stripped)
{
	go_build(PURE, "");
	char *lines = sh("nm -S gopher | grep -E ' [Tt] (main|syscall)\\.' | grep -v abi0");
	sh("strip gopher");
	pid_t pid = start_held("./gopher");
	struct proc_handle *handle = attach(pid, PATTACH_RDONLY);
	while (lines != NULL) {
		char *rest = strsep(&lines, "\n");
		uint64_t addr = strtoull(rest, &rest, 16);
		uint64_t size = strtoull(rest, &rest, 16);
		REQUIRE_NAME(handle, addr, rest + strlen(" T "));
		REQUIRE_NAME(handle, addr + size - 1, rest + strlen(" T "));
	}
	end_held(handle, pid);
}

/* The 64-bit words at the start of the table. */
enum header_word {
	MAGIC,
	FUNCTION_COUNT,
	NAMES_OFFSET = 4,
	FUNCTIONS_OFFSET = 8
};

TEST(damaged_table_costs_only_the_programs_names)
{
	static const struct {
		enum header_word word;
		uint64_t value;
	} damages[] = {
		{ MAGIC, 0x0801000012345678 },	  { MAGIC, 0x03010000fffffff0 },
		{ FUNCTION_COUNT, 1 << 26 },	  { FUNCTION_COUNT, UINT64_MAX },
		{ FUNCTION_COUNT, 1ULL << 61 },	  { NAMES_OFFSET, UINT64_MAX - 8 },
		{ FUNCTIONS_OFFSET, 1ULL << 40 }, { FUNCTIONS_OFFSET, 0 },
	};
	go_build(PURE, "");
	uint64_t addr = nm_vaddr("gopher", "main.work");
	sh("strip gopher");
	host_cap(64, 20);
	for (size_t i = 0; i < COUNT(damages); i++) {
		printf("damage %zu\n", i);
		struct edit edit = edit_open("gopher");
		((uint64_t *)edit_contents(&edit, ".gopclntab"))[damages[i].word] =
			damages[i].value;
		edit.path = format("./damaged%zu", i);
		edit_close(&edit);

		host_collect_log();
		pid_t pid = start_held(edit.path);
		struct proc_handle *handle = attach(pid, PATTACH_RDONLY);
		REQUIRE_NAME(handle, addr, "");
		require_explained(owner_of(handle, addr));
		REQUIRE_NAME(handle, addr_of(handle, "[vdso]", "time"), "time");
		end_held(handle, pid);
	}
}
