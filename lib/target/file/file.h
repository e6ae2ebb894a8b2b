/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * ELF files that are not run, as a target. It has no memory and no threads. It never changes, so
 * any thread may use it without a lock. Its addresses are the link-time addresses of the first
 * file. The libraries have no addresses, and can be asked about by name only. dependencies.c and
 * build_id.c gather the files into a list, for file_target.h.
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
 * Opens the file that has a build ID, from the debug folders or debuginfod. Fails with -EINVAL if
 * `hex` is no build ID, and -ENOENT if there is no such file.
 */
int file_target_create_by_build_id(const char *hex, const struct proc_options *options,
				   struct target **target);

#endif
