/* SPDX-License-Identifier: BSD-2-Clause */
/* What the programs must know of the running kernel's structures, from its BTF. */
#ifndef TRACE_KERNEL_LAYOUT_H
#define TRACE_KERNEL_LAYOUT_H

#include <stdbool.h>
#include <stddef.h>

/* Each `size_t` is the offset of a member, except `upid.size`. */
struct kernel_layout {
	struct {
		size_t status, thread_pointer, compat_thread_pointer;
		size_t ptrace, parent, group_leader, thread_pid, nsproxy;
		size_t pending, signal;
	} task;
	size_t shared_pending; /* in `struct signal_struct` */
	struct {
		size_t level, numbers;
	} pid;
	struct {
		size_t nr, ns, size;
	} upid;
	bool has_time_ns;
	size_t time_ns;	    /* in `struct nsproxy` */
	size_t time_offset; /* in `struct time_namespace` */

	/* The BTF id of the function at an exec's point of no return; 0 if that has a tracepoint */
	int exec_function;
};

int kernel_layout_read(struct kernel_layout *layout);

#endif
