/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Probes of system calls. They match by name, since a number's meaning depends on the ABI, and a
 * program can use a different ABI for each call.
 */
#ifndef TOOLS_COMMANDS_TRACE_SYSCALLS_H
#define TOOLS_COMMANDS_TRACE_SYSCALLS_H

#include "commands/trace/event_types.h"

struct syscall_pattern {
	char *glob; /* NULL for a probe of another kind */
	bool is_exit;
};

bool is_syscall_probe(const char *text);

/* Reads syscall:NAME[:entry|:return]. Returns false if it is malformed. */
bool syscall_pattern_init(struct syscall_pattern *pattern, const char *text);
void syscall_pattern_deinit(struct syscall_pattern *pattern);

/* The first tries the calls of the program's usual ABI, the second the named calls of every ABI. */
bool syscall_pattern_matches_program(const struct syscall_pattern *pattern,
				     const struct proc_processor *processor);
bool syscall_pattern_matches_any_abi(const struct syscall_pattern *pattern,
				     const struct proc_processor *processor);

bool syscall_pattern_matches_call(const struct syscall_pattern *pattern,
				  const struct proc_syscall_id *id);

#endif
