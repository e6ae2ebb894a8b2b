/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/live/perf_map_file.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"
#include "files/root.h"
#include "target/live/status.h"

/* A process's start time is computed from two clocks, and may be wrong by this many seconds. */
#define CLOCK_SLACK 2

static int check(const char *path, const struct stat *status, const struct status *ids,
		 time_t started)
{
	uid_t owner = status->st_uid;
	if (owner != 0 && owner != ids->uids[ID_REAL] && owner != ids->uids[ID_FILES])
		return fail(EPERM, "%s belongs to user %u, not to the process's user or root", path,
			    owner);
	if (status->st_mtime + CLOCK_SLACK < started)
		return fail(ESTALE,
			    "%s is older than the process, so another owner of the pid wrote it",
			    path);
	return 0;
}

/*
 * lstat() of a path in the process's root; all zeroes if there is no file. A link is not followed,
 * as an absolute one would lead into our own root.
 */
static int stat_inside(const struct process *process, const char *path, struct stat *status)
{
	char name[64];
	snprintf(name, sizeof(name), "root%s", path);
	*status = (struct stat){ 0 };
	return fstatat(process->folder, name, status, AT_SYMLINK_NOFOLLOW) == 0 ? 0 : -errno;
}

static bool look_alike(const struct stat *a, const struct stat *b)
{
	return a->st_ino == b->st_ino && a->st_uid == b->st_uid && a->st_size == b->st_size &&
	       clock_same(a->st_mtim, b->st_mtim) && clock_same(a->st_ctim, b->st_ctim);
}

static int open_checked(const struct process *process, const struct status *ids, const char *path)
{
	pid_t tid;
	AUTO_CLOSE int folder = process_open_live(process, &tid);
	if (folder < 0)
		return folder;

	CLEANUP(owned_root_deinit) struct owned_root root;
	int error = owned_root_init_process(&root, folder, tid);
	if (error != 0)
		return error;

	struct stat status;
	time_t started;
	AUTO_CLOSE int fd = root_open(&root.root, path, &status);
	error = fd >= 0 ? process_start_time(process, &started) : fd;
	if (error == 0)
		error = check(path, &status, ids, started);
	return error != 0 ? error : take_fd(&fd);
}

static int search_anew(const struct process *process, struct perf_map_search *search)
{
	struct status ids;
	int error = status_read(process->folder, &ids);
	if (error != 0)
		return error;
	snprintf(search->path, sizeof(search->path), "/tmp/" PERF_MAP_PREFIX "%d.map",
		 ids.inner_pid > 0 ? ids.inner_pid : process->pid);

	/* A root may lack /tmp, and a main thread that has exited has no root. */
	struct stat found;
	search->can_stat = stat_inside(process, "/tmp", &found) == 0
				   ? !S_ISLNK(found.st_mode)
				   : stat_inside(process, "/", &found) == 0;
	if (stat_inside(process, search->path, &search->seen) == -ENOENT && search->can_stat)
		return -ENOENT;
	return open_checked(process, &ids, search->path);
}

int perf_map_open(const struct process *process, struct perf_map_search *search)
{
	if (search->can_stat && perf_map_search_failed_lately(search)) {
		struct stat status;
		stat_inside(process, search->path, &status);
		if (look_alike(&status, &search->seen))
			return -ENOENT;
	}

	perf_map_search_reset(search);
	int fd = search_anew(process, search);
	if (fd >= 0 || error_is_shortage(fd))
		return fd;
	search->failed_at = clock_now();
	if (fd != -ENOENT && fd != -ESRCH)
		log_line("perf map: %s", error_message());
	return -ENOENT;
}
