/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/recorded/recorded.h"

#include "base/error.h"
#include "base/text.h"
#include "elf/offsets.h"
#include "target/recorded/finder.h"
#include "target/recorded/perf_map.h"

struct recorded_target {
	struct target target;
	struct history *history;
	uint64_t time;		 /* on the recording's clock */
	struct task_state state; /* holds its mappings */
};

struct recorded_snapshot {
	struct snapshot snapshot;
	struct recorded_target *recorded;
};

static struct recorded_target *recorded_of(struct target *target)
{
	return (struct recorded_target *)target;
}

static void destroy(struct target *target)
{
	map_tree_release(recorded_of(target)->state.mappings);
	free(target);
}

/* For a mapping of a snapshot, during which the target does not move. */
static struct recorded_file *file_of(const struct recorded_target *recorded,
				     const struct mapping *mapping)
{
	return map_tree_from(recorded->state.mappings, mapping->start)->file;
}

static void name_file(const struct snapshot *snapshot, struct mapped_file *mapped)
{
	const struct recorded_file *file =
		file_of(((const struct recorded_snapshot *)snapshot)->recorded, mapped->mapping);
	text_copy(mapped->path, sizeof(mapped->path), file->path);
	mapped->inner_path = mapped->path;
	mapped->deleted = file->is_deleted;
	mapped->build_id = file->build_id[0] != '\0' ? file->build_id : NULL;
}

static int find_image(struct snapshot *snapshot, struct mapped_file *mapped, struct image **image)
{
	const struct recorded_target *recorded = ((struct recorded_snapshot *)snapshot)->recorded;
	struct recorded_file *file = file_of(recorded, mapped->mapping);
	struct recorded_files *files = &recorded->history->files;
	int error = file->is_undated && file->image != NULL
			    ? recorded_check_age(files, file, &file->image->pinned.status,
						 recorded->target.time)
			    : 0;
	if (error == 0)
		error = recorded_files_image(files, file, image);
	if (error == 0 && file->problem != NULL) {
		text_copy(mapped->file_problem, sizeof(mapped->file_problem), file->problem);
		mapped->flags = offsets_is_debug_only(*image) ? PROC_OBJECT_NO_FILE : 0;
	}
	return error;
}

static void destroy_snapshot(struct snapshot *snapshot)
{
	free(snapshot);
}

static int list_mappings(const struct map_tree *tree, struct mappings *mappings)
{
	MAP_TREE_FOR(recorded, tree) {
		const struct recorded_file *file = recorded->file;
		struct mapping mapping = { .start = recorded->start,
					   .end = recorded->end,
					   .path = file->path,
					   .flags = recorded->flags };
		if (!file->is_anonymous) {
			mapping.file_offset = recorded->file_offset;
			mapping.device = UNKNOWN_DEVICE;
			mapping.inode = file->serial;
		}
		int error = mappings_append(mappings, mapping, strlen(file->path));
		if (error < 0)
			return error;
	}
	return 0;
}

static int open_snapshot(struct target *target, struct mappings *mappings,
			 struct snapshot **snapshot)
{
	static const struct snapshot_ops ops = { .destroy = destroy_snapshot,
						 .name_file = name_file,
						 .find_image = find_image };

	int error = list_mappings(recorded_of(target)->state.mappings, mappings);
	if (error < 0)
		return error;
	struct recorded_snapshot *opened = malloc(sizeof(*opened));
	if (opened == NULL)
		return fail_memory();
	*opened = (struct recorded_snapshot){ { .ops = &ops, .mappings = mappings },
					      recorded_of(target) };
	*snapshot = &opened->snapshot;
	return 0;
}

static ssize_t list_threads(struct target *target, pid_t *tids, size_t max)
{
	const struct recorded_target *recorded = recorded_of(target);
	return history_threads_at(recorded->history, target->pid, recorded->time, tids, max);
}

static int thread_name(struct target *target, pid_t tid, char name[PROC_THREAD_NAME_MAX])
{
	const struct recorded_target *recorded = recorded_of(target);
	const struct task_state *thread;
	int error = history_thread_at(recorded->history, target->pid, tid, recorded->time, &thread);
	if (error != 0)
		return error;
	if (thread->name[0] == '\0')
		return fail(ENODATA, "no change has told the name of thread %d", tid);
	memcpy(name, thread->name, PROC_THREAD_NAME_MAX);
	return 0;
}

/* Opens whichever process has a pid now. */
static int open_present(struct target *target, pid_t pid, struct target **process)
{
	const struct recorded_files *files = &recorded_of(target)->history->files;
	return recorded_is_local(files) ? files->open_live(pid, process) : -ESRCH;
}

static pid_t outer_tid_in(struct target *target, pid_t pid, pid_t inner_tid)
{
	struct target *process;
	if (open_present(target, pid, &process) != 0)
		return 0;
	pid_t tid = target_outer_tid(process, inner_tid);
	target_destroy(process);
	return tid;
}

static pid_t outer_tid(struct target *target, pid_t inner_tid)
{
	return target->has_ended ? 0 : outer_tid_in(target, target->pid, inner_tid);
}

static pid_t mapped_by(struct target *target, const struct mapping *mapping)
{
	return map_tree_from(recorded_of(target)->state.mappings, mapping->start)->mapped_by;
}

static uint64_t forked_from(struct target *target, pid_t ancestor)
{
	const struct ancestor *ancestors = recorded_of(target)->state.ancestors;
	for (size_t i = 0; i < MAX_ANCESTORS && ancestors[i].pid != 0; i++) {
		pid_t pid = ancestors[i].pid;
		if (pid == ancestor || outer_tid_in(target, pid, ancestor) == pid)
			return target->time != PROC_UNKNOWN ? ancestors[i].left_at : 0;
	}
	return 0;
}

static bool ended_before(struct target *target, struct timespec mtime)
{
	const struct recorded_target *recorded = recorded_of(target);
	return history_ended_before(recorded->history, &recorded->state, mtime);
}

static ssize_t read_present(struct target *target, uint64_t addr, void *buffer, size_t size)
{
	struct target *process;
	int error = target->has_ended ? -ESRCH : open_present(target, target->pid, &process);
	if (error != 0)
		return error;
	ssize_t count = target_read(process, addr, buffer, size);
	target_destroy(process);
	return count;
}

/* Debug files are verified too, so the root of a later owner of the pid does no harm. */
static int open_root(struct target *target, struct owned_root *root)
{
	return recorded_open_root(&recorded_of(target)->history->files, target->pid, root);
}

static int open_mapped_file(struct target *target, const struct mapping *mapping)
{
	const struct recorded_target *recorded = recorded_of(target);
	const struct recorded_mapping *found =
		map_tree_from(recorded->state.mappings, mapping->start);
	if (found == NULL || found->file->serial != mapping->inode)
		return fail(ENOENT, "%s is no longer mapped", mapping->path);
	return recorded_open_file(&recorded->history->files, found->file, target->pid,
				  (struct addr_range){ mapping->start, mapping->end });
}

static int open_perf_map(struct target *target, struct perf_map_search *search)
{
	const struct recorded_target *recorded = recorded_of(target);
	return recorded_perf_map_open(recorded->history, &recorded->state, search);
}

int recorded_target_create(struct history *history, pid_t pid, struct target **target)
{
	static const struct target_ops ops = {
		.destroy = destroy,
		.open_snapshot = open_snapshot,
		.threads = list_threads,
		.thread_name = thread_name,
		.outer_tid = outer_tid,
		.open_root = open_root,
		.open_mapped_file = open_mapped_file,
		.open_perf_map = open_perf_map,
		.mapped_by = mapped_by,
		.forked_from = forked_from,
		.ended_before = ended_before,
		.read_present = read_present,
		.lack = "a recording has only the mappings and the threads' names of a process",
	};

	struct recorded_target *recorded = malloc(sizeof(*recorded));
	if (recorded == NULL)
		return fail_memory();
	*recorded =
		(struct recorded_target){ .target = { .ops = &ops, .pid = pid, .state = PS_IDLE },
					  .history = history };
	*target = &recorded->target;
	return 0;
}

void recorded_target_move(struct target *target, const struct task_state *state, uint64_t time)
{
	struct recorded_target *recorded = recorded_of(target);
	map_tree_hold(state->mappings);
	map_tree_release(recorded->state.mappings);
	recorded->state = *state;
	recorded->time = time;

	bool has_clock = recorded_has_clock(&recorded->history->files);
	target->time = has_clock ? MAX(time, 1) : PROC_UNKNOWN;
	target->has_ended = history_has_ended(recorded->history, state);
	target->program_serial = state->program;
	target->mappings_serial = map_tree_serial(state->mappings);
}

void recorded_target_drop_forgotten(struct target *target)
{
	struct recorded_target *recorded = recorded_of(target);
	if (history_has_mappings(recorded->history, &recorded->state))
		return;
	map_tree_release(TAKE(recorded->state.mappings));
	target->mappings_serial = map_tree_serial(NULL);
}
