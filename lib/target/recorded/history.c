/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/recorded/history.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "target/recorded/finder.h"
#include "target/recorded/tasks.h"

static void drop_changes(struct history *history, size_t count)
{
	if (count == 0)
		return;
	for (size_t i = 0; i < count; i++)
		recorded_file_release(history->log.items[i].mapping.file);
	history->log.count -= count;
	history->applied -= count;
	memmove(history->log.items, history->log.items + count,
		history->log.count * sizeof(struct change));
}

static bool destroy_task(void *item, void *arg)
{
	(void)arg;
	struct task *task = item;
	task_drop_states(task, task->states.count);
	free(task->states.items);
	free(task->tids.items);
	free(task);
	return false;
}

void history_deinit(struct history *history)
{
	history_take_back(history, 0);
	free(history->log.items);
	registry_sweep(&history->tasks, destroy_task, NULL);
	registry_deinit(&history->tasks);
	recorded_files_deinit(&history->files);
}

static int fail_forgotten(uint64_t time, uint64_t horizon)
{
	return fail(ESTALE, "time %" PRIu64 " is forgotten, as is all before %" PRIu64, time,
		    horizon);
}

static int append(struct history *history, const struct change *change)
{
	int error = VECTOR_PUSH(&history->log, *change);
	if (error < 0)
		return error;
	history->log.items[history->log.count - 1].serial = ++history->last_serial;
	if (change->mapping.file != NULL)
		recorded_file_hold(change->mapping.file);
	return 0;
}

int history_add(struct history *history, const struct change *change)
{
	if (change->time >= history->horizon)
		return append(history, change);

	struct change loss = { .time = history->horizon,
			       .kind = PROC_CHANGE_LOSS,
			       .pid = change->pid,
			       .is_late = true,
			       .missed_at = change->time };
	bool is_of_thread =
		(change->kind == PROC_CHANGE_FORK || change->kind == PROC_CHANGE_EXIT) &&
		change->tid != 0 && change->tid != change->pid;
	bool is_harmless = is_of_thread || change->kind == PROC_CHANGE_RENAME;
	int error = is_harmless ? 0 : append(history, &loss);
	return error < 0 ? error : fail_forgotten(change->time, history->horizon);
}

void history_take_back(struct history *history, size_t count)
{
	while (history->log.count > count)
		recorded_file_release(history->log.items[--history->log.count].mapping.file);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left;
	const struct change *b = right;
	return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(a->serial, b->serial);
}

/* Applies the changes that were added since the last question. */
static int catch_up(struct history *history)
{
	struct change *log = history->log.items;
	size_t count = history->log.count;
	if (history->applied == count)
		return 0;

	uint64_t earliest = UINT64_MAX;
	for (size_t i = history->applied; i < count; i++)
		earliest = MIN(earliest, log[i].time);
	while (history->applied > 0 && log[history->applied - 1].time > earliest)
		tasks_undo(&history->tasks, &log[--history->applied]);
	qsort(log + history->applied, count - history->applied, sizeof(*log), compare_changes);

	for (; history->applied < count; history->applied++) {
		int error = tasks_apply(&history->tasks, &log[history->applied]);
		if (error < 0)
			return error;
	}
	return 0;
}

static uint64_t horizon_of(const struct history *history, const struct task *process)
{
	return process != NULL ? MIN(history->horizon, process->kept_from) : history->horizon;
}

int history_process_at(struct history *history, pid_t pid, uint64_t time,
		       const struct task_state **state)
{
	int error = catch_up(history);
	if (error < 0)
		return error;
	const struct task *task = tasks_find(&history->tasks, pid);
	if (time < horizon_of(history, task))
		return fail_forgotten(time, horizon_of(history, task));

	*state = task_state_at(task, time);
	if (*state == NULL || (*state)->pid != pid)
		return fail(ESRCH, "no process %d is known at time %" PRIu64, pid, time);
	if ((*state)->is_lost)
		return fail(ESRCH, "changes were lost, so process %d is not known after %" PRIu64,
			    pid, (*state)->time);
	if ((*state)->thread_count == 0)
		return fail(ESRCH, "process %d exited at time %" PRIu64, pid, (*state)->time);
	return 0;
}

/* Returns the state of a task if it is a thread of `process` at `time`, or else NULL. */
static const struct task_state *thread_state_at(const struct task *task,
						const struct task_state *process, uint64_t time)
{
	const struct task_state *state = task_state_at(task, time);
	return state != NULL && state->program == process->program && !state->has_exited ? state
											 : NULL;
}

int history_thread_at(struct history *history, pid_t pid, pid_t tid, uint64_t time,
		      const struct task_state **state)
{
	const struct task_state *process;
	int error = history_process_at(history, pid, time, &process);
	if (error != 0)
		return error;
	*state = thread_state_at(tasks_find(&history->tasks, tid), process, time);
	return *state != NULL ? 0 : fail(ESRCH, "no thread %d of process %d is known", tid, pid);
}

ssize_t history_threads_at(struct history *history, pid_t pid, uint64_t time, pid_t *tids,
			   size_t max)
{
	const struct task_state *process;
	int error = history_process_at(history, pid, time, &process);
	if (error != 0)
		return error;

	size_t count = 0;
	if (!process->has_exited && count++ < max)
		tids[0] = pid;
	const struct task *leader = tasks_find(&history->tasks, pid);
	VECTOR_FOR(tid, &leader->tids) {
		const struct task *task = tasks_find(&history->tasks, *tid);
		if (thread_state_at(task, process, time) != NULL && count++ < max)
			tids[count - 1] = *tid;
	}
	return (ssize_t)count;
}

bool history_knows(struct history *history, pid_t pid)
{
	return tasks_find(&history->tasks, pid) != NULL;
}

bool history_has_mappings(struct history *history, const struct task_state *process)
{
	const struct task *task = tasks_find(&history->tasks, process->pid);
	const struct task_state *state =
		task_state_at(task, MAX(process->time, horizon_of(history, task)));
	return state != NULL && state->mappings == process->mappings;
}

bool history_has_ended(struct history *history, const struct task_state *process)
{
	const struct task_state *last =
		task_state_at(tasks_find(&history->tasks, process->pid), UINT64_MAX);
	return last == NULL || last->program != process->program || last->thread_count == 0;
}

/* Without a clock, only a later program that we know of speaks against the file. */
bool history_ended_before(struct history *history, const struct task_state *process,
			  struct timespec mtime)
{
	bool has_clock = recorded_has_clock(&history->files);
	const struct task *task = tasks_find(&history->tasks, process->pid);
	if (task == NULL)
		return false;
	for (size_t i = VECTOR_BOUNDARY(&task->states, state, state->time <= process->time);
	     i < task->states.count; i++) {
		const struct task_state *state = &task->states.items[i];
		bool is_successor = state->program != process->program && state->began != 0;
		bool is_exit = state->thread_count == 0 && !state->is_lost;
		if (is_successor || (is_exit && has_clock))
			return !has_clock || recorded_is_after(&history->files, mtime, state->time);
	}
	return false;
}

/* Whether a state that is the last of its task says only that the task is gone. */
static bool is_over(struct history *history, const struct task *task,
		    const struct task_state *state, uint64_t horizon)
{
	if (state->pid == task_id(task))
		return state->thread_count == 0;

	/* No event tells of the id that a thread gives up in an exec. */
	const struct task_state *process =
		task_state_at(tasks_find(&history->tasks, state->pid), horizon);
	return process == NULL || process->thread_count == 0 ||
	       thread_state_at(task, process, horizon) == NULL;
}

/* Keeps the states from the horizon on, and the one that led up to it. */
static bool trim_task(void *item, void *arg)
{
	struct task *task = item;
	struct history *history = arg;
	uint64_t horizon = horizon_of(history, task);
	VECTOR_FOR(state, &task->states) {
		if (state->time < horizon && state->pid != task_id(task))
			horizon = MIN(horizon,
				      horizon_of(history, tasks_find(&history->tasks, state->pid)));
	}

	size_t earlier = VECTOR_BOUNDARY(&task->states, state, state->time < horizon);
	bool is_needed = earlier > 0 &&
			 !is_over(history, task, &task->states.items[earlier - 1], horizon - 1);
	task_drop_states(task, earlier - is_needed);
	return task->states.count > 0 || destroy_task(task, NULL);
}

static bool has_been_in(const struct task *task, pid_t pid)
{
	for (size_t i = 0; task != NULL && i < task->states.count; i++) {
		if (task->states.items[i].pid == pid)
			return true;
	}
	return false;
}

static bool trim_tids(void *item, void *tasks)
{
	struct task *task = item;
	size_t kept = 0;
	VECTOR_FOR(tid, &task->tids) {
		if (has_been_in(tasks_find(tasks, *tid), task_id(task)))
			task->tids.items[kept++] = *tid;
	}
	task->tids.count = kept;
	return true;
}

int history_forget(struct history *history, uint64_t time)
{
	int error = catch_up(history);
	if (error < 0)
		return error;
	history->horizon = MAX(history->horizon, time);
	drop_changes(history, VECTOR_BOUNDARY(&history->log, change, change->time < time));
	registry_sweep(&history->tasks, trim_task, history);
	registry_sweep(&history->tasks, trim_tids, &history->tasks);
	return 0;
}

int history_keep(struct history *history, pid_t pid, uint64_t time)
{
	const struct task_state *state;
	int error = time != PROC_UNKNOWN ? history_process_at(history, pid, time, &state) : 0;
	struct task *task = tasks_find(&history->tasks, pid);
	if (error == 0 && task != NULL)
		task->kept_from = time;
	return error;
}
