/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The running kernel, as a target. It has no memory and no threads. Its objects are the kernel
 * proper, each module, and the code that BPF, ftrace and kprobes generate.
 *
 *   objects.h       the objects, which pass from one snapshot to the next
 *   listing.h       reading the four below together, for a snapshot
 *   kallsyms.h      reading /proc/kallsyms into groups of symbols, one for each object
 *   extents.h       working out sizes, which kallsyms lacks
 *   modules.h       /proc/modules; bpf_programs.h has the same knowledge of BPF programs
 *   kernel_files.h  small files in /proc and /sys: settings and build IDs
 *   vmlinux.h       the kernel's ELF file, for its lines and true sizes
 *   staleness.h     noticing that code has come or gone
 */
#ifndef TARGET_KERNEL_KERNEL_H
#define TARGET_KERNEL_KERNEL_H

#include "target/target.h"

/* `vmlinux` may be NULL. Nothing is read before the first snapshot. */
int kernel_target_create(const char *vmlinux, const struct proc_options *options,
			 struct target **target);

#endif
