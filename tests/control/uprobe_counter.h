/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A uprobe that counts for every process, as DTrace places one. It needs root, and lasts until it
 * is removed or the case ends. Put it only on a file that the case has made for itself.
 */
#ifndef TESTS_CONTROL_UPROBE_COUNTER_H
#define TESTS_CONTROL_UPROBE_COUNTER_H

#include "support/support.h"

/* The kernel counts on each processor apart. */
struct uprobe_counter {
	int fds[1024];
	size_t count;
};

struct uprobe_counter uprobe_counter_place(struct proc_handle *handle, uint64_t addr);
uint64_t uprobe_counter_read(const struct uprobe_counter *counter);

void uprobe_counter_remove(struct uprobe_counter *counter);

#endif
