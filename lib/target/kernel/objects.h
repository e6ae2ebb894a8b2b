/* SPDX-License-Identifier: BSD-2-Clause */
/* The kernel's objects, made from a listing. Only a snapshot uses them, under the space's lock. */
#ifndef TARGET_KERNEL_OBJECTS_H
#define TARGET_KERNEL_OBJECTS_H

#include "files/debug_file.h"
#include "target/file_list.h"
#include "target/kernel/listing.h"

/* All zeroes is empty. */
struct kernel_objects {
	struct file_list files;	 /* the kernel proper first */
	VECTOR(uint64_t) hashes; /* of each one's symbols */
};

/* Adds the kernel proper. `vmlinux` may be NULL, and then one is searched for. */
int kernel_objects_add_kernel(struct kernel_objects *objects, struct debug_search *search,
			      const char *vmlinux, struct kernel_listing *listing);

/* Adds the kernel proper of an earlier snapshot. */
int kernel_objects_keep_kernel(struct kernel_objects *objects,
			       const struct kernel_objects *earlier);

/* Adds all else. What has not changed since `earlier` keeps its object. */
int kernel_objects_add_loaded(struct kernel_objects *objects, const struct kernel_objects *earlier,
			      const struct root *root, const struct kernel_listing *listing);

void kernel_objects_deinit(struct kernel_objects *objects);

#endif
