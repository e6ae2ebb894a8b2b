/* SPDX-License-Identifier: BSD-2-Clause */
/* One consistent reading of all that the kernel tells of its code. It belongs to one thread. */
#ifndef TARGET_KERNEL_LISTING_H
#define TARGET_KERNEL_LISTING_H

#include "target/kernel/extents.h"

/* All zeroes is empty. */
struct kernel_listing {
	struct kallsyms kallsyms; /* with extents; a group without segments is of no use */
	struct kernel_bounds bounds;
	struct module_list modules;
	struct bpf_programs programs;
	bool is_copy; /* in a sysroot, and perhaps from another machine */
};

/*
 * The kernel proper never changes. So given `known`, the bounds from an earlier listing, its group
 * stays empty. Call kernel_listing_deinit() also after a failure.
 */
int kernel_listing_read(const struct root *root, const struct kernel_bounds *known,
			struct kernel_listing *listing);
void kernel_listing_deinit(struct kernel_listing *listing);

#endif
