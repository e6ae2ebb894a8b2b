/* SPDX-License-Identifier: BSD-2-Clause */
#include "space/perf_map_file.h"

#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "space/root.h"

/* A start time is reckoned from two clocks, in whole seconds. */
#define CLOCK_SLACK 2

static int check(const char *path, const struct stat *status,
		 const struct process_identity *identity)
{
	uid_t owner = status->st_uid;
	if (owner != 0 && owner != identity->real_uid && owner != identity->file_uid)
		return fail(EPERM, "%s belongs to user %u, not to the process's user or root", path,
			    owner);
	if (status->st_mtime + CLOCK_SLACK < identity->started)
		return fail(ESTALE,
			    "%s is older than the process, so another owner of the pid wrote it",
			    path);
	return 0;
}

static int open_checked(const struct process *process, char path[PERF_MAP_PATH_SIZE])
{
	pid_t tid;
	AUTO_CLOSE int folder = process_open_live(process, &tid);
	if (folder < 0)
		return folder;

	struct process_identity identity;
	CLEANUP(process_root_deinit) struct process_root root;
	int error = process_root_init(&root, folder, tid);
	if (error == 0)
		error = process_identify(process, &identity);
	if (error != 0)
		return error;

	struct stat status;
	snprintf(path, PERF_MAP_PATH_SIZE, "/tmp/perf-%d.map", identity.inner_pid);
	AUTO_CLOSE int fd = root_open(&root.root, path, &status);
	error = fd >= 0 ? check(path, &status, &identity) : fd;
	return error < 0 ? error : take_fd(&fd);
}

int perf_map_open(const struct process *process, char path[PERF_MAP_PATH_SIZE])
{
	int fd = open_checked(process, path);
	if (fd >= 0 || error_is_shortage(fd))
		return fd;
	if (fd != -ENOENT && fd != -ESRCH)
		log_line("perf map: %s", error_message());
	return -ENOENT;
}
