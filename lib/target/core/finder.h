/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Finding the file of one loaded object. The order is:
 *
 *   1. its path under the sysroot, if there is one;
 *   2. its path on the host;
 *   3. if it has a build ID: its name and that ID in the debug folders, and then debuginfod;
 *   4. the parts of it that are in the core, which are enough to find a debug file later.
 *
 * The log has the reason for each refusal. One thread uses a finder, while the core is opened.
 */
#ifndef TARGET_CORE_FINDER_H
#define TARGET_CORE_FINDER_H

#include "files/debug_file.h"
#include "target/core/verify.h"

struct finder {
	struct debug_search search; /* its root is the sysroot, or else the host's */
	bool has_sysroot;
};

/* One file that the process had mapped. */
struct core_object {
	const char *path; /* without " (deleted)" */
	bool deleted;
	struct image *image; /* NULL if it is not ELF, or if nothing is known of it */
	unsigned flags;	     /* PROC_OBJECT_NO_FILE or PROC_OBJECT_UNVERIFIED */
	char *problem;	     /* explains `flags`; on the heap, or NULL */
};

/* Fills in `image`, `flags` and `problem`, given the rest. Fails only for a shortage. */
int finder_find(struct finder *finder, const struct loaded_copy *copy, struct core_object *object);

/* Opens the ELF file at a path that a core names, in the sysroot or on the host, unverified. */
int finder_open(const struct finder *finder, const char *path, struct image **image);

#endif
