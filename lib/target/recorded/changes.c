/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/recorded/changes.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "target/recorded/finder.h"

#define MAPPING_FLAGS (MA_READ | MA_WRITE | MA_EXEC | MA_COW)

/* Threads that are born while we list them are left to their events. */
#define SPARE_THREADS 64

static int check_mapping(const struct proc_change *change)
{
	if (change->length == 0 || !fits(change->addr, change->length, UINT64_MAX))
		return fail(EINVAL, "no mapping can have %#" PRIx64 " bytes at %#" PRIx64,
			    change->length, change->addr);
	if (change->build_id_size > MAX_BUILD_ID ||
	    (change->build_id == NULL && change->build_id_size > 0))
		return fail(EINVAL, "the build ID is NULL, or longer than %d bytes", MAX_BUILD_ID);
	if (change->name != NULL && strnlen(change->name, PATH_MAX) == PATH_MAX)
		return fail(ENAMETOOLONG, "the mapping's path is longer than any can be");
	if ((change->flags & ~(unsigned)MAPPING_FLAGS) != 0)
		return fail(ENOTSUP, "a flag is set that this version does not know");
	return 0;
}

static int check_fork(const struct proc_change *change)
{
	bool is_thread = change->tid != 0 && change->tid != change->pid;
	if (change->parent_pid < 0 || change->parent_tid < 0)
		return fail(EINVAL, "the parent's id is negative");
	if (change->parent_pid == change->pid && !is_thread)
		return fail(EINVAL, "process %d cannot be its own child", change->pid);
	return 0;
}

static int check(const struct proc_change *change)
{
	if ((unsigned)change->kind > PROC_CHANGE_LOSS)
		return fail(ENOTSUP, "this version knows no change of kind %d", (int)change->kind);
	if (change->kind == PROC_CHANGE_LOSS && change->pid == 0)
		return 0;
	if (change->pid <= 0 || change->tid < 0)
		return fail(EINVAL, "%d is not the id of a process or a thread",
			    change->pid <= 0 ? change->pid : change->tid);
	if (change->kind == PROC_CHANGE_MMAP)
		return check_mapping(change);
	return change->kind == PROC_CHANGE_FORK ? check_fork(change) : 0;
}

/* Takes the mapping's file. */
static int add_mapping(struct history *history, struct change *change,
		       struct recorded_mapping mapping)
{
	change->mapping = mapping;
	int error = history_add(history, change);
	recorded_file_release(mapping.file);
	return error;
}

static int add_checked(struct history *history, const struct proc_change *given)
{
	struct change change = {
		.time = given->time,
		.kind = given->kind,
		.pid = given->pid,
		.tid = given->tid != 0 || given->kind == PROC_CHANGE_EXIT ? given->tid : given->pid,
		.parent_pid = given->parent_pid,
		.parent_tid = given->parent_tid != 0 ? given->parent_tid : given->parent_pid,
	};
	if (given->kind != PROC_CHANGE_MMAP) {
		text_copy(change.name, sizeof(change.name), given->name != NULL ? given->name : "");
		return history_add(history, &change);
	}

	struct recorded_mapping mapping = { .start = given->addr,
					    .end = given->addr + given->length,
					    .file_offset = given->file_offset,
					    .flags = (uint8_t)given->flags };
	int error = recorded_files_get(&history->files, given, &mapping.file);
	return error == 0 ? add_mapping(history, &change, mapping) : error;
}

int changes_add(struct history *history, const struct proc_change *change)
{
	int error = check(change);
	return error == 0 ? add_checked(history, change) : error;
}

/* One look at a live process. */
struct look {
	struct history *history;
	uint64_t time;
	struct target *process;
	struct mappings mappings;
	struct snapshot *snapshot;
};

static void look_deinit(struct look *look)
{
	snapshot_destroy(look->snapshot);
	mappings_deinit(&look->mappings);
	target_destroy(look->process);
}

static struct change change_of(const struct look *look, enum proc_change_kind kind, pid_t tid)
{
	return (struct change){ .time = look->time,
				.kind = kind,
				.pid = look->process->pid,
				.tid = tid,
				.began_earlier = true };
}

static int add_thread(const struct look *look, pid_t tid)
{
	struct change change = change_of(look, PROC_CHANGE_RENAME, tid);
	int error = target_thread_name(look->process, tid, change.name);
	if (error == 0)
		return history_add(look->history, &change);
	return error_is_shortage(error) ? error : 0;
}

static int add_threads(const struct look *look)
{
	ssize_t room = target_threads(look->process, NULL, 0);
	if (room < 0)
		return (int)room;
	room += SPARE_THREADS;
	AUTO_FREE pid_t *tids = calloc((size_t)room, sizeof(*tids));
	ssize_t count =
		tids != NULL ? target_threads(look->process, tids, (size_t)room) : fail_memory();

	int error = (int)MIN(count, 0);
	bool has_leader = false;
	for (ssize_t i = 0; error == 0 && i < MIN(count, room); i++) {
		has_leader |= tids[i] == look->process->pid;
		error = add_thread(look, tids[i]);
	}
	struct change leader_exit = change_of(look, PROC_CHANGE_EXIT, look->process->pid);
	return error == 0 && !has_leader ? history_add(look->history, &leader_exit) : error;
}

/* No event will tell when other memory is unmapped, so only code is taken. */
static int add_code(const struct look *look)
{
	VECTOR_FOR(live, &look->mappings) {
		if ((live->flags & MA_EXEC) == 0)
			continue;
		struct change change = change_of(look, PROC_CHANGE_MMAP, look->process->pid);
		struct recorded_mapping mapping = { .start = live->start,
						    .end = live->end,
						    .file_offset = live->file_offset,
						    .flags = live->flags };
		int error = recorded_files_get_live(&look->history->files, look->snapshot, live,
						    &mapping.file);
		if (error == 0)
			error = add_mapping(look->history, &change, mapping);
		if (error < 0)
			return error;
	}
	return 0;
}

static int add_look(const struct look *look)
{
	struct change start = change_of(look, PROC_CHANGE_EXEC, look->process->pid);
	int error = history_add(look->history, &start);
	if (error == 0)
		error = add_code(look);
	if (error == 0)
		error = add_threads(look);
	return error == 0 ? recorded_note_root(&look->history->files, look->process->pid) : error;
}

int changes_add_process(struct history *history, pid_t pid, uint64_t time)
{
	if (pid <= 0)
		return fail(EINVAL, "%d is not a process id", pid);
	if (!recorded_is_local(&history->files))
		return fail(EINVAL, "the recording is of another machine");

	CLEANUP(look_deinit) struct look look = { .history = history, .time = time };
	int error = history->files.open_live(pid, &look.process);
	if (error == 0)
		error = target_open_snapshot(look.process, &look.mappings, &look.snapshot);
	if (error == 0 && look.mappings.count == 0)
		return fail(ESRCH, "process %d has exited, or is starting another program", pid);
	if (error != 0)
		return error;

	size_t count = history->log.count;
	error = add_look(&look);
	if (error < 0)
		history_take_back(history, count);
	return error;
}
