/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/debuginfod.h"

#include "base/clock.h"
#include "base/error.h"
#include "files/download.h"

static void cleanup_download(struct download *const *download)
{
	download_abandon(*download);
}

static int check_time(const struct debug_search *search)
{
	if (clock_now() >= search->deadline)
		return fail(ETIMEDOUT, "debuginfod: the time limit of %u s has run out",
			    search->settings->debuginfod_seconds);
	return 0;
}

/* Calls the client's progress function at least once a second, also while a server is silent. */
static int await_end(const struct debug_search *search, const char *label,
		     struct download *download)
{
	const struct settings *settings = search->settings;
	struct download_progress progress;
	while (download_wait(download, MIN(clock_now() + NANOSECONDS, search->deadline),
			     &progress)) {
		if (settings->progress != NULL &&
		    settings->progress(settings->progress_arg, label, progress.done,
				       progress.total) != 0)
			return fail(ECANCELED, "debuginfod: the caller has given the download up");
		if (download_is_inherited(download))
			return fail(ECANCELED,
				    "debuginfod: the download goes on in the parent process");

		int error = check_time(search);
		if (error < 0)
			return error;
	}
	return 0;
}

int debuginfod_fetch(struct debug_search *search, const char *build_id, const char *label,
		     enum build_part part, struct image **image)
{
	const char *urls = getenv("DEBUGINFOD_URLS");
	if (urls == NULL || urls[0] == '\0')
		return fail(ENOENT, "debuginfod is on, but DEBUGINFOD_URLS names no server");
	if (search->deadline == 0)
		search->deadline = clock_now() + search->settings->debuginfod_seconds * NANOSECONDS;

	CLEANUP(cleanup_download) struct download *download = NULL;
	int error = check_time(search);
	if (error == 0)
		error = download_start(build_id, part, &download);
	if (error == 0)
		error = await_end(search, label, download);
	return error < 0 ? error : download_result(download, image);
}
