/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Files that are not run, as a target. It has no memory and no threads, and never changes. Its
 * addresses are the link-time addresses of its first file; the others are known by name alone.
 */
#ifndef TARGET_FILE_FILE_H
#define TARGET_FILE_FILE_H

#include "target/target.h"

/*
 * Opens a file and the libraries that it would load, in the loader's order. A library that is
 * missing is listed as such, and is no failure.
 */
int file_target_create(const char *path, const struct proc_options *options,
		       struct target **target);

/*
 * Opens the one file of a build, to name addresses later or elsewhere. Fails with -EINVAL if `hex`
 * is no build ID, and -ENOENT if no file of that build is found.
 */
int file_target_create_by_build_id(const char *hex, const struct proc_options *options,
				   struct target **target);

#endif
