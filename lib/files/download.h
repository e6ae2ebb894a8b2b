/* SPDX-License-Identifier: BSD-2-Clause */
/*
 * One download through libdebuginfod, on a thread of its own.
 *
 * From elfutils 0.192 nothing can stop libdebuginfod until a server has begun to send, and its own
 * time limits are set only through the environment, which is the host's. So the caller waits for as
 * long as it likes and then leaves. The thread uses nothing of the caller's, and ends when it can.
 */
#ifndef FILES_DOWNLOAD_H
#define FILES_DOWNLOAD_H

#include "files/debug_file.h"

struct download;

/* Loads libdebuginfod on first use. */
int download_start(const char *build_id, enum build_part part, struct download **download);

/* Gives the download up, unless it has ended, and lets go of it. */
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

/* Whether this is a forked child of the process that has its thread. It can then only be left. */
bool download_is_inherited(const struct download *download);

#endif
