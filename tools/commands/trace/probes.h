/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A probe is the name under which events are printed and counted. All sites of one name share a
 * probe. It lasts for the whole trace, so its count survives dlclose() and exec.
 */
#ifndef TOOLS_COMMANDS_TRACE_PROBES_H
#define TOOLS_COMMANDS_TRACE_PROBES_H

#include "common/tool.h"

enum probe_kind {
	PROBE_ENTRY,
	PROBE_INLINE,
	PROBE_PLACE, /* a line or an offset */
	PROBE_RETURN,
	PROBE_USDT,
	PROBE_SYSCALL,
	PROBE_SYSCALL_RETURN
};

struct probe {
	char *label; /* such as libc.so.6`malloc:return */
	enum probe_kind kind;
	uint64_t count;
	size_t refs;	/* one for each site that a request has matched */
	bool withdrawn; /* all references were released, so its events do not count */
	bool warned;	/* of returns that are left out */
	struct probe *next;
};

struct probes {
	void *tree; /* by label and kind */
	struct probe *first;
};

void probes_deinit(struct probes *probes);

/* Finds or adds the probe for a site, and takes a reference to it. */
struct probe *probe_of_site(struct probes *probes, const struct proc_site *site);
void probe_release(struct probe *probe);

struct probe *probe_of_syscall(struct probes *probes, const char *name, bool is_return);

#endif
