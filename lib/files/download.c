/* SPDX-License-Identifier: BSD-2-Clause */
#include "files/download.h"

#include <semaphore.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fork.h"
#include "base/text.h"
#include "base/thread.h"
#include "files/libdebuginfod.h"

/* Each costs the host a thread and a few descriptors, for minutes if the server stays silent. */
#define MAX_ABANDONED 64

enum download_state {
	DOWNLOAD_RUNNING,
	DOWNLOAD_ENDED,	   /* the caller joins the thread and frees the download */
	DOWNLOAD_ABANDONED /* the thread frees it */
};

struct download {
	char build_id[2 * MAX_BUILD_ID + 1];
	enum build_part part;
	char cache_path[PATH_MAX];
	pthread_t thread;
	unsigned generation;

	_Atomic enum download_state state;
	sem_t wakeup;
	atomic_bool has_progress;
	_Atomic uint64_t done;
	_Atomic uint64_t total;

	bool cancelled;
	int fd; /* or a negative errno; these are set once it has ended */
	char *path;
};

static atomic_int abandoned_count;

static void forget_abandoned(void)
{
	abandoned_count = 0;
}

AT_LOAD void install_fork_handler(void)
{
	pthread_atfork(NULL, NULL, forget_abandoned);
}

static void destroy(struct download *download)
{
	cleanup_close(&download->fd);
	free(download->path);
	sem_destroy(&download->wakeup);
	free(download);
}

static int on_progress(struct debuginfod_client *client, long done, long total)
{
	struct download *download = libdebuginfod.get_user_data(client);
	download->total = (uint64_t)MAX(total, 0);
	download->done = (uint64_t)MAX(done, 0);
	if (!atomic_exchange(&download->has_progress, true))
		sem_post(&download->wakeup);
	download->cancelled = download->state == DOWNLOAD_ABANDONED;
	return download->cancelled;
}

/*
 * elfutils 0.188 marks a cancelled download with an empty file, as it does one that no server has.
 * Every program that shares the cache would then go without it for ten minutes.
 */
static void unmark_as_missing(const struct download *download)
{
	struct stat status;
	if (lstat(download->cache_path, &status) == 0 && status.st_size == 0)
		unlink(download->cache_path);
}

static int transfer(struct download *download)
{
	struct debuginfod_client *client = libdebuginfod.begin();
	if (client == NULL)
		return -ENOMEM;

	libdebuginfod.set_user_data(client, download);
	libdebuginfod.set_progressfn(client, on_progress);
	debuginfod_find_f *find = download->part == BUILD_DEBUG_FILE
					  ? libdebuginfod.find_debuginfo
					  : libdebuginfod.find_executable;
	int fd = find(client, (const unsigned char *)download->build_id, 0, &download->path);
	if (download->cancelled)
		unmark_as_missing(download);
	libdebuginfod.end(client);
	return fd;
}

static void *run(void *arg)
{
	struct download *download = arg;
	download->fd = transfer(download);
	if (atomic_exchange(&download->state, DOWNLOAD_ENDED) == DOWNLOAD_ABANDONED) {
		destroy(download);
		abandoned_count--;
	} else {
		sem_post(&download->wakeup);
	}
	return NULL;
}

int download_start(const char *build_id, enum build_part part, struct download **result)
{
	int error = libdebuginfod_load();
	if (error < 0)
		return error;
	if (abandoned_count >= MAX_ABANDONED)
		return fail(EBUSY, "debuginfod: %d earlier downloads still wait for their servers",
			    MAX_ABANDONED);

	AUTO_FREE struct download *download = malloc(sizeof(*download));
	if (download == NULL)
		return fail_memory();
	*download = (struct download){ .part = part, .generation = fork_generation(), .fd = -1 };
	text_copy(download->build_id, sizeof(download->build_id), build_id);
	libdebuginfod_cache_path(build_id, part == BUILD_DEBUG_FILE ? "debuginfo" : "executable",
				 download->cache_path);
	sem_init(&download->wakeup, 0, 0);

	/* If the host may start no more threads, we do without the file. */
	if (thread_start(&download->thread, 0, run, download) < 0)
		return fail(EAGAIN, "debuginfod: %s", error_message());
	*result = TAKE(download);
	return 0;
}

bool download_is_inherited(const struct download *download)
{
	return fork_generation() != download->generation;
}

void download_abandon(struct download *download)
{
	if (download == NULL || download_is_inherited(download))
		return;

	pthread_t thread = download->thread;
	if (atomic_exchange(&download->state, DOWNLOAD_ABANDONED) == DOWNLOAD_ENDED) {
		pthread_join(thread, NULL);
		destroy(download);
	} else {
		abandoned_count++;
		pthread_detach(thread);
	}
}

bool download_wait(struct download *download, uint64_t until, struct download_progress *progress)
{
	const struct timespec limit = { (time_t)(until / NANOSECONDS),
					(long)(until % NANOSECONDS) };
	if (download->state == DOWNLOAD_RUNNING)
		sem_clockwait(&download->wakeup, CLOCK_MONOTONIC, &limit);

	bool ended = download->state == DOWNLOAD_ENDED;
	if (!atomic_exchange(&download->has_progress, false) && ended)
		return false;

	/* `total` and `done` may come from different reports. */
	progress->total = download->total;
	progress->done = download->done;
	if (progress->total != 0)
		progress->done = MIN(progress->done, progress->total);
	return true;
}

int download_result(const struct download *download, struct image **image)
{
	if (download->fd >= 0)
		return image_open(download->fd, download->path, image);
	errno = -download->fd;
	return fail_errno("debuginfod has not delivered %s", download->build_id);
}
