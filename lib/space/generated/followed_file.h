/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * A file that its writer appends to while we read it, and may also write anew. Its owner locks.
 */
#ifndef SPACE_GENERATED_FOLLOWED_FILE_H
#define SPACE_GENERATED_FOLLOWED_FILE_H

#include <stdatomic.h>
#include <sys/stat.h>

#include "base/macros.h"

struct followed_file {
	atomic_int fd;	      /* or -1 */
	atomic_bool is_known; /* a file was adopted, although it may be closed now */
	bool is_counted;      /* by followed_file_rest() */
	struct stat seen;     /* when it was last read; the owner sets it */
	uint64_t consumed;    /* the end of what has been read for good */
	char *sample;	      /* the start and end of that part, to notice a rewrite */
};

#define NO_FOLLOWED_FILE ((struct followed_file){ .fd = -1 })

void followed_file_close(struct followed_file *file);

/* Closes it, and makes it NO_FOLLOWED_FILE. */
void followed_file_clear(struct followed_file *file);

/*
 * Takes a descriptor, also on failure. Returns 0 if that is of the file that was followed so far.
 * Otherwise starts over, and returns 1.
 */
int followed_file_adopt(struct followed_file *file, int fd);

/*
 * Closes it until the next followed_file_adopt(), unless it is among the few that may stay open. A
 * recording can have more handles than the host has descriptors.
 */
void followed_file_rest(struct followed_file *file);

void followed_file_start_over(struct followed_file *file);
void followed_file_consume(struct followed_file *file, uint64_t end);

/* Whether what was consumed is no longer there. */
bool followed_file_differs(const struct followed_file *file);

/* These two compare what fstat() gives now with `seen`. */
bool followed_file_has_changed(const struct followed_file *file, const struct stat *status);
bool followed_file_was_rewritten(const struct followed_file *file, const struct stat *status);

#endif
