/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/recorded/perf_map.h"

#include <stdio.h>

#include "base/error.h"
#include "base/log.h"
#include "target/recorded/finder.h"

/* Some file systems keep whole seconds, and all use a clock that lags. */
#define CLOCK_SLACK (2 * NANOSECONDS)

/* Whether a live process has the recorded vDSO, whose place differs from one exec to the next. */
static int check_is_recorded(struct target *process, const struct task_state *state)
{
	CLEANUP(mappings_deinit) struct mappings mappings = { 0 };
	struct snapshot *snapshot;
	int error = target_open_snapshot(process, &mappings, &snapshot);
	if (error != 0)
		return error;
	snapshot_destroy(snapshot);

	MAP_TREE_FOR(recorded, state->mappings) {
		const struct mapping *live = mappings_at(&mappings, recorded->start);
		if (file_is_vdso(recorded->file) && (live == NULL || !mapping_is_vdso(live)))
			return fail(ESTALE, "process %d is no longer the recorded one", state->pid);
	}
	return 0;
}

/* Gives -ESRCH if the process is gone. */
static int open_while_live(const struct history *history, const struct task_state *state,
			   struct perf_map_search *search)
{
	struct target *process;
	int error = history->files.open_live(state->pid, &process);
	if (error != 0)
		return error_is_shortage(error) ? error : -ESRCH;

	AUTO_CLOSE int fd = target_open_perf_map(process, search);
	error = fd >= 0 ? check_is_recorded(process, state) : fd;
	if (error == -ENOENT && target_has_exited(process))
		error = -ESRCH;
	target_destroy(process);
	return error < 0 ? error : take_fd(&fd);
}

static int check_left_behind(struct history *history, const struct task_state *state,
			     const char *path, const struct stat *status)
{
	const struct recorded_files *files = &history->files;
	bool has_clock = recorded_has_clock(files);
	if (status->st_uid != 0 && status->st_uid != geteuid())
		return fail(EPERM, "%s belongs to user %u, not to us or root", path,
			    status->st_uid);
	if (has_clock && state->began > CLOCK_SLACK &&
	    !recorded_is_after(files, status->st_mtim, state->began - CLOCK_SLACK))
		return fail(ESTALE, "%s is older than the program", path);
	if (history_ended_before(history, state, status->st_mtim))
		return fail(ESTALE, "%s may be a later program's", path);
	return 0;
}

static int open_left_behind(struct history *history, const struct task_state *state,
			    struct perf_map_search *search)
{
	snprintf(search->path, sizeof(search->path), "/tmp/" PERF_MAP_PREFIX "%d.map", state->pid);
	search->can_stat = false;
	struct stat status;
	AUTO_CLOSE int fd = root_open(HOST_ROOT, search->path, &status);
	int error = fd >= 0 ? check_left_behind(history, state, search->path, &status) : fd;
	return error < 0 ? error : take_fd(&fd);
}

int recorded_perf_map_open(struct history *history, const struct task_state *state,
			   struct perf_map_search *search)
{
	if (!recorded_is_local(&history->files))
		return -ENOENT;

	bool may_run = !history_has_ended(history, state);
	int fd = may_run ? open_while_live(history, state, search) : -ESRCH;
	if (fd == -ESRCH)
		fd = open_left_behind(history, state, search);
	if (fd >= 0 || error_is_shortage(fd)) {
		perf_map_search_reset(search);
		return fd;
	}
	search->failed_at = clock_now();
	if (fd != -ENOENT)
		log_line("perf map: %s", error_message());
	return -ENOENT;
}
