/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * The kernel's ELF file. It is the debug file of the kernel's object, so its DWARF is read only
 * when a line is asked for. These functions keep no state.
 */
#ifndef TARGET_KERNEL_VMLINUX_H
#define TARGET_KERNEL_VMLINUX_H

#include "files/debug_file.h"
#include "target/kernel/extents.h"

/* Fails unless the file at the host's `path` has this build ID, which may be "". */
int vmlinux_open(const char *path, const char *build_id, struct image **image);

/* Looks in the usual places. Fails with -ENOENT if there is none. */
int vmlinux_find(struct debug_search *search, const char *build_id, struct image **image);

/*
 * Gives the distance by which KASLR has moved the kernel, and gives the kernel's symbols the sizes
 * that the file has for them. Fails if the file does not agree with kallsyms.
 */
int vmlinux_apply(struct image *image, const struct kernel_bounds *bounds,
		  struct symbol_group *group, uint64_t *bias);

#endif
