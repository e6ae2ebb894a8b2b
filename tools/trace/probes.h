/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * What events are reported as. Sites of one name share a probe, which outlives dlclose and exec,
 * and so gathers the count of them all.
 */
#ifndef TRACE_PROBES_H
#define TRACE_PROBES_H

#include "tool.h"

enum probe_kind {
	PROBE_ENTRY,
	PROBE_INLINE,
	PROBE_RETURN,
	PROBE_USDT,
	PROBE_SYSCALL,
	PROBE_SYSCALL_RETURN
};

struct probe {
	char *label; /* such as libc.so.6`malloc:return */
	enum probe_kind kind;
	uint64_t count;
	struct probe *next;
};

struct probes {
	void *tree; /* by label and kind */
	struct probe *first;
};

void probes_deinit(struct probes *probes);

struct probe *probe_of_site(struct probes *probes, const struct proc_site *site);
struct probe *probe_of_syscall(struct probes *probes, const char *name, bool is_return);

#endif
