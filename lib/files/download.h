/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One download through libdebuginfod, on a thread of its own.
 *
 * From elfutils 0.192, nothing can stop libdebuginfod until a server has begun to send. Its own
 * time limits are set only through the environment, which we must not change. So the caller waits
 * until its deadline, and then abandons the download. The thread uses nothing of the caller's, and
 * frees itself when it ends.
 */
#ifndef FILES_DOWNLOAD_H
#define FILES_DOWNLOAD_H

#include "files/debug_file.h"

struct download;

/* Loads libdebuginfod on first use. */
int download_start(const char *build_id, enum build_part part, struct download **download);

/* Frees a download that has ended, or else leaves it to free itself. Accepts NULL. */
void download_abandon(struct download *download);

struct download_progress {
	uint64_t done;
	uint64_t total; /* or 0 */
};

/*
 * Waits for progress, but not beyond `until` on clock_now()'s clock. Returns false, and gives no
 * progress, if the download has ended and all its progress has been given.
 */
bool download_wait(struct download *download, uint64_t until, struct download_progress *progress);

/* Gives the image of a download that has ended. */
int download_result(const struct download *download, struct image **image);

/* Whether this is a forked child, which lacks the thread. It can then only abandon the download. */
bool download_is_inherited(const struct download *download);

#endif
