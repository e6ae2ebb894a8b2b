/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * Trying places for one file that belongs with an object, and logging what became of each. These
 * give 0 once a candidate is accepted, -ENOENT to go on looking, or a shortage.
 */
#ifndef FILES_FILE_SEARCH_H
#define FILES_FILE_SEARCH_H

#include "files/root.h"

struct file_search {
	const struct root *root;
	const char *label; /* for the log */

	/* Takes its own hold on the right file, and fails with a sentence for any other. */
	int (*consider)(void *arg, struct image *candidate);
	void *arg;
};

/* Tries a path in the target's root, and then on the host. */
int file_search_try(const struct file_search *search, const char *format, ...) PRINTF_LIKE(2, 3);

/* Considers and releases `candidate`, which an attempt with the result `error` gave. */
int file_search_consider(const struct file_search *search, int error, struct image *candidate);

#endif
