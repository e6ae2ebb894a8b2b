/* SPDX-License-Identifier: BSD-2-Clause */
#include "target/recorded/tasks.h"

#include <string.h>

#include "base/error.h"

static struct registry_key key_of(pid_t id)
{
	return (struct registry_key){ { (uint64_t)id } };
}

struct task *tasks_find(struct registry *tasks, pid_t id)
{
	struct registry_key key = key_of(id);
	return registry_find(tasks, &key);
}

const struct task_state *task_state_at(const struct task *task, uint64_t time)
{
	size_t count =
		task != NULL ? VECTOR_BOUNDARY(&task->states, state, state->time <= time) : 0;
	return count > 0 ? &task->states.items[count - 1] : NULL;
}

void task_drop_states(struct task *task, size_t count)
{
	if (count == 0)
		return;
	for (size_t i = 0; i < count; i++)
		map_tree_release(task->states.items[i].mappings);
	task->states.count -= count;
	memmove(task->states.items, task->states.items + count,
		task->states.count * sizeof(struct task_state));
}

/* Returns a copy of a task's last state, which borrows its mappings; all zeroes if it has none. */
static struct task_state last_state(struct registry *tasks, pid_t id)
{
	const struct task_state *state = task_state_at(tasks_find(tasks, id), UINT64_MAX);
	return state != NULL ? *state : (struct task_state){ 0 };
}

static int push_to(struct task *task, const struct change *change, struct task_state state)
{
	state.time = change->time;
	state.change = change->serial;
	int error = VECTOR_PUSH(&task->states, state);
	if (error == 0)
		map_tree_hold(state.mappings);
	return error;
}

static int push(struct registry *tasks, pid_t id, const struct change *change,
		struct task_state state)
{
	struct task *task = tasks_find(tasks, id);
	if (task == NULL) {
		task = registry_reserve(tasks) == 0 ? malloc(sizeof(*task)) : NULL;
		if (task == NULL)
			return fail_memory();
		*task = (struct task){ .link.key = key_of(id), .kept_from = PROC_UNKNOWN };
		registry_add(tasks, &task->link);
	}
	return push_to(task, change, state);
}

static struct task_state new_program(const struct change *change, uint64_t began)
{
	return (struct task_state){
		.pid = change->pid, .program = change->serial, .thread_count = 1, .began = began
	};
}

/* A change to a process that we have not heard of shows that it is there. */
static struct task_state process_of(struct registry *tasks, const struct change *change)
{
	struct task_state process = last_state(tasks, change->pid);
	return process.thread_count > 0 ? process : new_program(change, 0);
}

static bool is_thread_of(const struct task_state *thread, const struct task_state *process)
{
	return thread->program == process->program && thread->pid == process->pid &&
	       !thread->has_exited;
}

static int apply_mmap(struct registry *tasks, const struct change *change)
{
	struct task_state process = process_of(tasks, change);

	/* For a process that is older than the recording, a change may tell of what it inherited.
	 */
	struct recorded_mapping mapping = change->mapping;
	mapping.mapped_by = process.began != 0 ? change->pid : 0;
	int error = map_tree_with(process.mappings, &mapping, &process.mappings);
	if (error < 0)
		return error;
	error = push(tasks, change->pid, change, process);
	map_tree_release(process.mappings);
	return error;
}

/* Ids mostly ascend, so few have to move. */
static int note_tid(struct task *leader, pid_t tid)
{
	size_t at = VECTOR_BOUNDARY(&leader->tids, known, *known < tid);
	if (at < leader->tids.count && leader->tids.items[at] == tid)
		return 0;
	int error = VECTOR_RESERVE(&leader->tids, 1);
	if (error < 0)
		return error;
	pid_t *place = leader->tids.items + at;
	memmove(place + 1, place, (leader->tids.count++ - at) * sizeof(*place));
	*place = tid;
	return 0;
}

/* Gives a thread its name, and counts it if it is new. */
static int name_thread(struct registry *tasks, const struct change *change,
		       const char name[PROC_THREAD_NAME_MAX])
{
	struct task_state process = process_of(tasks, change);
	if (change->tid == change->pid) {
		memcpy(process.name, name, sizeof(process.name));
		return push(tasks, change->pid, change, process);
	}

	struct task_state thread = last_state(tasks, change->tid);
	process.thread_count += !is_thread_of(&thread, &process);
	thread = (struct task_state){ .pid = change->pid, .program = process.program };
	memcpy(thread.name, name, sizeof(thread.name));
	int error = push(tasks, change->tid, change, thread);
	if (error == 0)
		error = push(tasks, change->pid, change, process);
	return error == 0 ? note_tid(tasks_find(tasks, change->pid), change->tid) : error;
}

static int apply_fork(struct registry *tasks, const struct change *change)
{
	struct task_state parent = last_state(tasks, change->parent_pid);
	struct task_state forker = last_state(tasks, change->parent_tid);
	if (!is_thread_of(&forker, &parent))
		forker = (struct task_state){ 0 };
	if (change->tid != change->pid)
		return name_thread(tasks, change, forker.name);

	struct task_state child = new_program(change, change->time);
	child.mappings = parent.mappings;
	child.ancestors[0] = (struct ancestor){ change->parent_pid, change->time };
	memcpy(child.ancestors + 1, parent.ancestors,
	       (MAX_ANCESTORS - 1) * sizeof(struct ancestor));
	memcpy(child.name, forker.name, sizeof(child.name));
	return push(tasks, change->pid, change, child);
}

static int apply_exec(struct registry *tasks, const struct change *change)
{
	struct task_state process = new_program(change, change->began_earlier ? 0 : change->time);
	memcpy(process.name, change->name, sizeof(process.name));
	return push(tasks, change->pid, change, process);
}

/* A process lasts until its last thread has exited, which need not be its first. */
static int apply_exit(struct registry *tasks, const struct change *change)
{
	struct task_state process = last_state(tasks, change->pid);
	struct task_state thread = last_state(tasks, change->tid);
	if (process.thread_count == 0 || (change->tid != 0 && !is_thread_of(&thread, &process)))
		return 0;

	process.thread_count = change->tid != 0 ? process.thread_count - 1 : 0;
	process.has_exited |= change->tid == change->pid || change->tid == 0;
	if (process.thread_count == 0)
		process.mappings = NULL;
	thread.has_exited = true;
	bool is_other = change->tid != change->pid && change->tid != 0;
	int error = is_other ? push(tasks, change->tid, change, thread) : 0;
	return error == 0 ? push(tasks, change->pid, change, process) : error;
}

struct loss {
	const struct change *change;
	int error;
};

/* Whether a process would have inherited a late change. Its line may go back beyond its list. */
static bool may_have_missed(const struct task_state *process, const struct change *loss)
{
	for (size_t i = 0; i < MAX_ANCESTORS; i++) {
		const struct ancestor *ancestor = &process->ancestors[i];
		if (ancestor->pid == 0 || ancestor->left_at < loss->missed_at)
			return false;
		if (ancestor->pid == loss->pid)
			return true;
	}
	return true;
}

static bool is_voided(const struct task_state *process, const struct change *loss)
{
	return process != NULL && process->thread_count > 0 &&
	       (loss->pid == 0 || loss->pid == process->pid || may_have_missed(process, loss));
}

static bool may_reach_any_task(const struct change *change)
{
	return change->pid == 0 || change->is_late;
}

static bool mark_lost(void *item, void *arg)
{
	struct loss *loss = arg;
	const struct task_state *last = task_state_at(item, UINT64_MAX);
	if (loss->error == 0 && is_voided(last, loss->change))
		loss->error =
			push_to(item, loss->change,
				(struct task_state){
					.pid = last->pid, .has_exited = true, .is_lost = true });
	return true;
}

static int apply_loss(struct registry *tasks, const struct change *change)
{
	struct loss loss = { change, 0 };
	if (may_reach_any_task(change))
		registry_sweep(tasks, mark_lost, &loss);
	else
		mark_lost(tasks_find(tasks, change->pid), &loss);
	return loss.error;
}

static int apply(struct registry *tasks, const struct change *change)
{
	switch (change->kind) {
	case PROC_CHANGE_MMAP:
		return apply_mmap(tasks, change);
	case PROC_CHANGE_FORK:
		return apply_fork(tasks, change);
	case PROC_CHANGE_EXEC:
		return apply_exec(tasks, change);
	case PROC_CHANGE_RENAME:
		return name_thread(tasks, change, change->name);
	case PROC_CHANGE_EXIT:
		return apply_exit(tasks, change);
	case PROC_CHANGE_LOSS:
		break;
	}
	return apply_loss(tasks, change);
}

int tasks_apply(struct registry *tasks, const struct change *change)
{
	int error = apply(tasks, change);
	if (error < 0)
		tasks_undo(tasks, change);
	return error;
}

static bool pop_state_of(void *item, void *serial)
{
	struct task *task = item;
	const struct task_state *last = task_state_at(task, UINT64_MAX);
	if (last != NULL && last->change == *(const uint64_t *)serial)
		map_tree_release(task->states.items[--task->states.count].mappings);
	return true;
}

void tasks_undo(struct registry *tasks, const struct change *change)
{
	uint64_t serial = change->serial;
	if (may_reach_any_task(change)) {
		registry_sweep(tasks, pop_state_of, &serial);
		return;
	}
	pop_state_of(tasks_find(tasks, change->pid), &serial);
	pop_state_of(tasks_find(tasks, change->tid), &serial);
}
