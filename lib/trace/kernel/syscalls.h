/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The programs on the tracepoints of system calls. They run for every call on the machine, and look
 * its plan up in a table.
 *
 * They cannot wait for a page. Newer kernels would let them, but skip a program for all other
 * threads of a processor while it sleeps. So what could not be read at a call's entry is read again
 * once the kernel has had to fetch it: at the exit, or at an exec's point of no return. If that
 * fails too, the thread is held for trace/recopy.h.
 */
#ifndef TRACE_KERNEL_SYSCALLS_H
#define TRACE_KERNEL_SYSCALLS_H

#include "trace/kernel/program.h"

/* What each thread keeps from a call's entry. The registers may all be gone by its exit. */
struct call_state {
	uint64_t args[PROC_MAX_ARGS];
	uint64_t number;
	uint32_t plan_index;
	uint32_t pointer_size;
	uint8_t abi;
	uint8_t is_open;
	uint8_t must_hold;
	uint8_t unread; /* a bit for each argument that is to be read again */
	uint32_t unused;
};

/* The programs, and with them their maps, last as long as these. */
struct syscall_links {
	int fds[3];
	size_t count;
};

/* syscall_links_deinit() must follow even a failure. */
int syscall_links_init(struct syscall_links *links, const struct program_base *base,
		       const struct syscall_plans *plans);
void syscall_links_deinit(struct syscall_links *links);

#endif
