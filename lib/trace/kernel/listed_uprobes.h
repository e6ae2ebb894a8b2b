/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The uprobes of all tracers, as far as the kernel lists them: those of BPF links, from Linux 6.8,
 * to a caller with CAP_SYS_ADMIN.
 */
#ifndef TRACE_KERNEL_LISTED_UPROBES_H
#define TRACE_KERNEL_LISTED_UPROBES_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

typedef bool uprobe_test(void *arg, const struct stat *file, uint64_t file_offset);

/* Whether one passes the test. Those that are known to be for all processes are left out. */
bool any_listed_uprobe(uprobe_test *test, void *arg);

#endif
