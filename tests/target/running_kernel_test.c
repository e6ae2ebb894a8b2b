/* SPDX-License-Identifier: BSD-2-Clause */
/* proc_open_kernel() on the kernel that runs the tests, with whatever modules it has. */
#include <linux/bpf.h>
#include <sys/syscall.h>

#include "support/support.h"

struct program {
	int fd;
	uint64_t addr;
	uint32_t size;
};

static bool is_hidden(void)
{
	return strtoull(sh("grep -m1 ' _stext$' /proc/kallsyms"), NULL, 16) == 0;
}

/* Requires each function of a list in kallsyms's format to be found at its own address. */
static size_t require_functions(struct proc_handle *handle, const char *path)
{
	FILE *list = fopen(path, "r");
	ATF_REQUIRE(list != NULL);
	size_t count = 0;
	for (char line[1024]; fgets(line, sizeof(line), list) != NULL; count++) {
		line[strcspn(line, "\n")] = '\0';
		const char *owner = strchr(line, '\t');
		const struct proc_addr addr = { strtoull(line, NULL, 16), false };
		struct proc_location location;
		REQUIRE_OK(proc_symbolize(handle, &addr, 1, &location, sizeof(location)));
		ATF_REQUIRE_MSG(location.name != NULL && location.start == addr.addr, "%s", line);
		ATF_REQUIRE_STREQ(owner != NULL ? owner + 1 : "[kernel]", location.object->path);
	}
	fclose(list);
	return count;
}

TEST(functions_are_those_of_kallsyms_unless_it_is_hidden)
{
	struct proc_handle *handle = proc_open_kernel(NULL, NULL);
	if (handle == NULL) {
		ATF_REQUIRE_EQ(EPERM, errno);
		REQUIRE_CONTAINS(proc_errmsg(), "hides the kernel's addresses");
		ATF_REQUIRE(is_hidden());
		return;
	}
	/* Other tests load BPF programs meanwhile, and a name with two underscores may be a marker.
	 */
	sh("cat /proc/kallsyms >all && { sed '/ _etext$/q' all; grep -F '[' all; } | "
	   "grep ' [Tt] [a-z]' | grep -v -e '\\[bpf' -e '\\[__builtin' >functions");
	ATF_REQUIRE(require_functions(handle, "functions") > 10000);

	uint64_t schedule = strtoull(sh("grep ' T schedule$' all"), NULL, 16);
	ATF_REQUIRE_STREQ("schedule", name_at(handle, schedule + 1));
	REQUIRE_HEX(schedule, addr_of(handle, "kernel", "schedule"));
	ATF_REQUIRE_STREQ("", name_at(handle, strtoull(sh("grep ' start_kernel$' all"), NULL, 16)));
	REQUIRE_CONTAINS(sh("od -An -tx1 -v /sys/kernel/notes | tr -d ' \\n'"),
			 proc_find_object(handle, "kernel")->build_id);
	proc_free(handle);
}

/* Loads a program that is attached to nothing. */
static struct program program_load(const char *name)
{
	static const struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
						{ .code = BPF_JMP | BPF_EXIT } };
	union bpf_attr request;
	memset(&request, 0, sizeof(request));
	request.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	request.insns = (uintptr_t)code;
	request.insn_cnt = COUNT(code);
	request.license = (uintptr_t) "BSD";
	snprintf(request.prog_name, sizeof(request.prog_name), "%s", name);
	struct program program = { .fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request,
						      sizeof(request)) };
	ATF_REQUIRE_MSG(program.fd >= 0, "%s", strerror(errno));

	struct bpf_prog_info info = { .nr_jited_ksyms = 1,
				      .jited_ksyms = (uintptr_t)&program.addr };
	memset(&request, 0, sizeof(request));
	request.info.bpf_fd = (uint32_t)program.fd;
	request.info.info_len = sizeof(info);
	request.info.info = (uintptr_t)&info;
	ATF_REQUIRE(syscall(SYS_bpf, BPF_OBJ_GET_INFO_BY_FD, &request, sizeof(request)) == 0);
	program.size = info.jited_prog_len;
	return program;
}

ROOT_TEST(bpf_program_is_named_while_it_is_loaded)
{
	struct proc_handle *handle = proc_open_kernel(NULL, NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	struct program program = program_load("latecomer");
	const char *name =
		sh("grep -m1 ^%" PRIx64 " /proc/kallsyms | cut -f1 | cut -d' ' -f3", program.addr);
	REQUIRE_CONTAINS(name, "_latecomer");
	ATF_REQUIRE_STREQ(name, name_at(handle, program.addr));
	ATF_REQUIRE_STREQ(name, name_at(handle, program.addr + program.size - 1));
	ATF_REQUIRE(strcmp(name, name_at(handle, program.addr + program.size)) != 0);

	close(program.fd);
	ATF_REQUIRE(strcmp(name, name_at(handle, program.addr)) != 0);
	proc_free(handle);
}

static uint64_t bytes_read(void)
{
	return strtoull(sh("sed -n 's/^rchar: //p' /proc/%d/task/%d/io", getpid(), getpid()), NULL,
			10);
}

ROOT_TEST(churn_of_programs_gives_no_stale_name_and_few_readings)
{
	enum {
		PROGRAMS = 200
	};
	uint64_t kallsyms_size = strtoull(sh("cat /proc/kallsyms | wc -c"), NULL, 10);
	struct proc_handle *handle = proc_open_kernel(NULL, NULL);
	ATF_REQUIRE_MSG(handle != NULL, "%s", proc_errmsg());
	uint64_t before = bytes_read();
	for (int i = 0; i < PROGRAMS; i++) {
		const char *own = format("churn%d_", i);
		struct program program = program_load(own);
		const char *name = name_at(handle, program.addr);
		ATF_REQUIRE_MSG(strstr(name, own) != NULL || (i > 0 && *name == '\0'), "%s", name);
		close(program.fd);
		ATF_REQUIRE(strstr(name_at(handle, program.addr), own) == NULL);
	}
	ATF_REQUIRE((bytes_read() - before) / kallsyms_size < PROGRAMS / 4);
	proc_free(handle);
}
