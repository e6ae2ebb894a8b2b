/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Trying candidate paths for one file, such as a debug file, and logging why each was used or
 * refused. The calls give 0 once a candidate is accepted, -ENOENT to go on looking, or a shortage.
 */
#ifndef FILES_FILE_SEARCH_H
#define FILES_FILE_SEARCH_H

#include "files/root.h"

struct file_search {
	const struct root *root;
	const char *label; /* for the log */

	/* Accepts a file, and takes a reference to it; or fails with the reason. */
	int (*consider)(void *arg, struct image *candidate);
	void *arg;
};

/* Tries a path in the target's root, and then on the host. */
int file_search_try(const struct file_search *search, const char *format, ...) PRINTF_LIKE(2, 3);

/*
 * Considers `candidate` and releases it. If `error` says that opening it failed, logs that instead.
 */
int file_search_consider(const struct file_search *search, int error, struct image *candidate);

#endif
