/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The system call bpf(2). Each function that makes an object returns its descriptor. libbpf would
 * save little, and it prints, and raises the host's RLIMIT_MEMLOCK, unless told otherwise for the
 * whole process.
 */
#ifndef TRACE_KERNEL_BPF_H
#define TRACE_KERNEL_BPF_H

#include <sys/types.h>

#include "trace/kernel/assembler.h"

/* Headers before Linux 6.6 lack BPF_TRACE_UPROBE_MULTI. */
#define ATTACH_UPROBE_MULTI 48

/* The kernel wants types for some maps and for functions. These describe nothing but sizes. */
int load_types(size_t task_storage_size);

int create_map(enum bpf_map_type type, size_t key_size, size_t value_size, size_t count,
	       uint32_t flags);
int create_task_storage(int types, size_t size);
int update_map(int map, const void *key, const void *value);
void delete_from_map(int map, const void *key);

/* An array that is mapped into the host too. */
struct shared_array {
	int fd;
	void *values;
	size_t size;
};

int shared_array_init(struct shared_array *array, size_t value_size, size_t count);
void shared_array_deinit(struct shared_array *array);

struct program_type {
	enum bpf_prog_type type;
	uint32_t attach_type;
	uint32_t attach_btf_id;
	bool may_sleep;
};

/* If the verifier refuses the program, its reason goes to the log. */
int load_code(const struct assembler *a, struct program_type type, int types);

/* Runs a program for a raw tracepoint once, in this thread. */
int run_program(int program);

/* `name` is NULL if the program was loaded for one kernel function. */
int attach_tracepoint(int program, const char *name);

/* The kernel's semaphore offsets are not used, as it leaves a semaphore raised in children. */
struct uprobe_request {
	int program;
	pid_t pid;
	const char *path;
	const uint64_t *file_offsets;
	const uint64_t *cookies;
	size_t count;
};

/* These fail with -EILSEQ if the kernel refuses an instruction. The second takes one uprobe. */
int attach_uprobes(const struct uprobe_request *request);
int attach_perf_uprobe(const struct uprobe_request *request, uint32_t perf_type);

/* For the links of all tracers. These set no message, and the first gives 0 after the last. */
uint32_t next_link_id(uint32_t id);
int open_link(uint32_t id);
bool describe_link(int link, void *info, size_t size);

#endif
