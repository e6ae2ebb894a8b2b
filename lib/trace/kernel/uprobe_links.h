/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Placing and removing uprobes. From Linux 6.12, one link has all the uprobes of a group that share
 * a plan. Before, such a link's filter by pid was wrong, so each uprobe is a perf event.
 *
 * Closing a link waits for grace periods of RCU, tens of milliseconds. So each is closed by a
 * thread of its own, which touches nothing else. The kernel removes perf events one at a time.
 */
#ifndef TRACE_KERNEL_UPROBE_LINKS_H
#define TRACE_KERNEL_UPROBE_LINKS_H

#include "trace/kernel/engine.h"
#include "trace/kernel/site_programs.h"

#define MAX_REMOVALS 128

struct removal {
	pthread_t thread;
	bool is_started;
	size_t uprobe_count;
};

struct uprobe_links {
	struct site_programs programs;
	uint32_t perf_type; /* of a uprobe's event, or 0 if a link has many */
	size_t max_group_size;
	size_t max_uprobes;
	size_t max_links;
	size_t uprobe_count; /* with those that are being removed */
	size_t link_count;
	size_t next_slot;
	struct removal removals[MAX_REMOVALS];
	size_t next_removal;
};

/* Both take zeroed storage too. */
int uprobe_links_init(struct uprobe_links *links, const struct program_base *base);
void uprobe_links_deinit(struct uprobe_links *links);

/* See engine.h for these. */
bool uprobe_links_have_room(struct uprobe_links *links, size_t count);
int uprobe_links_attach(struct uprobe_links *links, pid_t pid, const char *path,
			const struct uprobe *uprobes, size_t count, struct uprobe_group **group);
void uprobe_links_detach(struct uprobe_links *links, struct uprobe_group *group,
			 bool in_background);

#endif
