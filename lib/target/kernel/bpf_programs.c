/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/kernel/bpf_programs.h"

#include <linux/bpf.h>
#include <stddef.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/error.h"

/* The verifier's BPF_MAX_SUBPROGS, and the hidden ones that it may add. */
#define MAX_FUNCTIONS 258

/* The kernel takes the start of the union alone, and counts the rest as zeroes. */
#define REQUEST_UP_TO(member)                                                                      \
	(offsetof(union bpf_attr, member) + sizeof(((union bpf_attr *)0)->member))

static int ask(enum bpf_cmd command, union bpf_attr *request, size_t size)
{
	int result = (int)syscall(SYS_bpf, command, request, size);
	return result >= 0 ? result : -errno;
}

int bpf_program_after(uint32_t id, uint32_t *next)
{
	union bpf_attr request = { .start_id = id };
	int error = ask(BPF_PROG_GET_NEXT_ID, &request, REQUEST_UP_TO(next_id));
	*next = request.next_id;
	return error;
}

static int get_info(uint32_t id, struct bpf_prog_info *info)
{
	union bpf_attr by_id = { .prog_id = id };
	AUTO_CLOSE int fd = ask(BPF_PROG_GET_FD_BY_ID, &by_id, REQUEST_UP_TO(prog_id));
	if (fd < 0)
		return fd;
	union bpf_attr request = { .info = { (uint32_t)fd, sizeof(*info), (uintptr_t)info } };
	return ask(BPF_OBJ_GET_INFO_BY_FD, &request, REQUEST_UP_TO(info));
}

/* A program that has just gone, or that is interpreted, adds nothing. */
static int add_program(struct bpf_programs *programs, uint32_t id)
{
	uint64_t addrs[MAX_FUNCTIONS] = { 0 };
	uint32_t sizes[MAX_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = { .nr_jited_ksyms = MAX_FUNCTIONS,
				      .jited_ksyms = (uintptr_t)addrs,
				      .nr_jited_func_lens = MAX_FUNCTIONS,
				      .jited_func_lens = (uintptr_t)sizes };
	int error = get_info(id, &info);
	if (error_is_shortage(error))
		return fail(-error, "cannot examine a BPF program: %s", strerror(-error));

	for (size_t i = 0; error == 0 && i < MAX_FUNCTIONS && sizes[i] != 0; i++) {
		if (VECTOR_PUSH(&programs->functions,
				(struct bpf_function){ addrs[i], sizes[i], id }) < 0)
			return -ENOMEM;
	}
	return 0;
}

static int compare_functions(const void *left, const void *right)
{
	const struct bpf_function *a = left;
	const struct bpf_function *b = right;
	return COMPARE(a->addr, b->addr);
}

int bpf_programs_read(struct bpf_programs *programs)
{
	int status;
	for (uint32_t id; (status = bpf_program_after(programs->last_id, &id)) == 0;) {
		programs->last_id = id;
		int error = add_program(programs, id);
		if (error < 0)
			return error;
	}
	programs->is_known = status == -ENOENT;
	VECTOR_SORT(&programs->functions, compare_functions);
	return 0;
}

void bpf_programs_deinit(struct bpf_programs *programs)
{
	free(programs->functions.items);
	*programs = (struct bpf_programs){ 0 };
}

const struct bpf_function *bpf_programs_find(const struct bpf_programs *programs, uint64_t addr)
{
	return VECTOR_SEARCH(&programs->functions, &(struct bpf_function){ .addr = addr },
			     compare_functions);
}
