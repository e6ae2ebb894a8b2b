/* SPDX-License-Identifier: BSD-2-Clause */
/* The probes of system calls, by number. An exec may change the ABI, and so the numbers. */
#ifndef TRACE_SYSCALLS_H
#define TRACE_SYSCALLS_H

#include "trace/probes.h"

struct syscalls {
	struct probe *entries[PROC_MAX_SYSCALLS];
	struct probe *exits[PROC_MAX_SYSCALLS];
	unsigned stops; /* PROC_STOP_* */
};

bool is_syscall_probe(const char *text);

/*
 * Adds the calls that syscall:NAME[:entry|:return] matches. Returns how many, or -1 if malformed.
 */
int syscalls_select(struct syscalls *syscalls, struct proc_handle *handle, struct probes *probes,
		    const char *text);

/* Returns the probe of a call's entry or exit, or NULL. */
struct probe *syscalls_find(const struct syscalls *syscalls, long number, bool is_exit);

#endif
