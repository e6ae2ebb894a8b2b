/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The running kernel, as a target. It has no memory and no threads. Its objects are the kernel
 * proper, each module, and the code that BPF, ftrace and kprobes generate.
 *
 *   listing.h       one reading of the kernel, for a snapshot, through these:
 *     kallsyms.h      /proc/kallsyms, as a group of symbols for each object
 *     modules.h       /proc/modules; bpf_programs.h has the same knowledge of BPF programs
 *     extents.h       the symbols' sizes, which kallsyms lacks
 *     markers.h       the symbols that have no size
 *   objects.h       the objects that are made of it, and pass from one snapshot to the next
 *   vmlinux.h       the kernel's ELF file, for its lines and true sizes
 *   staleness.h     noticing that code has come or gone
 *   kernel_files.h  small files in /proc and /sys: settings and build IDs
 */
#ifndef TARGET_KERNEL_KERNEL_H
#define TARGET_KERNEL_KERNEL_H

#include "target/target.h"

/* `vmlinux` may be NULL. Nothing is read before the first snapshot. */
int kernel_target_create(const char *vmlinux, const struct proc_options *options,
			 struct target **target);

#endif
