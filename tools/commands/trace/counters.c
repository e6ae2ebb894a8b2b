/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/trace/counters.h"

#include <errno.h>
#include <linux/bpf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

/* BPF_TRACE_UPROBE_MULTI and its part of union bpf_attr, which headers before Linux 6.6 lack. */
#define ATTACH_UPROBES 48

struct link_request {
	uint32_t program;
	uint32_t target;
	uint32_t attach_type;
	uint32_t link_flags;
	uint64_t path;
	uint64_t file_offsets;
	uint64_t semaphore_file_offsets; /* unused: the kernel leaves them raised in children */
	uint64_t cookies;
	uint32_t count;
	uint32_t flags;
	uint32_t pid;
	uint32_t unused;
};

#define AUTO_CLOSE CLEANUP(cleanup_close)

static void cleanup_close(const int *fd)
{
	int error = errno;
	if (*fd >= 0)
		close(*fd);
	errno = error;
}

/* Before Linux 6.12, a link's pid filter matched only one thread, or also children of vfork(). */
bool counters_supported(void)
{
	struct utsname system;
	return uname(&system) == 0 && strverscmp(system.release, "6.12") >= 0;
}

static int bpf(enum bpf_cmd command, const void *request, size_t size)
{
	return (int)syscall(SYS_bpf, command, request, size);
}

static int create_array(size_t count)
{
	union bpf_attr request;
	memset(&request, 0, sizeof(request));
	request.map_type = BPF_MAP_TYPE_ARRAY;
	request.key_size = sizeof(uint32_t);
	request.value_size = sizeof(uint64_t);
	request.max_entries = (uint32_t)count;
	request.map_flags = BPF_F_MMAPABLE;
	return bpf(BPF_MAP_CREATE, &request, sizeof(request));
}

/* The program is array[cookie]++. */
static int load_program(int array)
{
	const struct bpf_insn code[] = {
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_get_attach_cookie },
		{ BPF_STX | BPF_MEM | BPF_W, BPF_REG_10, BPF_REG_0, .off = -4 },
		{ BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_2, .src_reg = BPF_REG_10 },
		{ BPF_ALU64 | BPF_ADD, BPF_REG_2, .imm = -4 },
		{ BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_FD, .imm = array },
		{ 0 }, /* the upper half of that operand */
		{ BPF_JMP | BPF_CALL, .imm = BPF_FUNC_map_lookup_elem },
		{ BPF_JMP | BPF_JEQ, BPF_REG_0, .off = 2 },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_1, .imm = 1 },
		{ BPF_STX | BPF_XADD | BPF_DW, BPF_REG_0, BPF_REG_1, .imm = BPF_ADD },
		{ BPF_ALU64 | BPF_MOV, BPF_REG_0, .imm = 0 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr request;
	memset(&request, 0, sizeof(request));
	request.prog_type = BPF_PROG_TYPE_KPROBE;
	request.expected_attach_type = ATTACH_UPROBES;
	request.insns = (uintptr_t)code;
	request.insn_cnt = ARRAY_LEN(code);
	request.license = (uintptr_t) "BSD";
	return bpf(BPF_PROG_LOAD, &request, sizeof(request));
}

static int create_link(int program, pid_t pid, const char *path, const uint64_t *file_offsets,
		       size_t count)
{
	AUTO_FREE uint64_t *cookies = must(calloc(count, sizeof(*cookies)));
	for (size_t i = 0; i < count; i++)
		cookies[i] = i;

	const struct link_request request = {
		.program = (uint32_t)program,
		.attach_type = ATTACH_UPROBES,
		.path = (uintptr_t)path,
		.file_offsets = (uintptr_t)file_offsets,
		.cookies = (uintptr_t)cookies,
		.count = (uint32_t)count,
		.pid = (uint32_t)pid,
	};
	return bpf(BPF_LINK_CREATE, &request, sizeof(request));
}

struct counters *counters_create(pid_t pid, const char *path, const uint64_t *file_offsets,
				 size_t count)
{
	AUTO_CLOSE int array = create_array(count);
	AUTO_CLOSE int program = array >= 0 ? load_program(array) : -1;
	AUTO_CLOSE int link =
		program >= 0 ? create_link(program, pid, path, file_offsets, count) : -1;
	if (link < 0)
		return NULL;

	uint64_t *values =
		mmap(NULL, count * sizeof(*values), PROT_READ | PROT_WRITE, MAP_SHARED, array, 0);
	if (values == MAP_FAILED)
		return NULL;
	struct counters *counters = must(malloc(sizeof(*counters)));
	*counters = (struct counters){ values, count, link, NULL };
	link = -1;
	return counters;
}

void counters_destroy(struct counters *counters)
{
	close(counters->link);
	munmap(counters->values, counters->count * sizeof(*counters->values));
	free(counters);
}
