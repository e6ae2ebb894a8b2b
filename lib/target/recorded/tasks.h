/* SPDX-License-Identifier: BSD-2-Clause */
/* What a change does to the tasks of a history. Each adds states, and none alters an old one. */
#ifndef TARGET_RECORDED_TASKS_H
#define TARGET_RECORDED_TASKS_H

#include "target/recorded/history.h"

static inline pid_t task_id(const struct task *task)
{
	return (pid_t)task->link.key.words[0];
}

/* Returns NULL if there is none. */
struct task *tasks_find(struct registry *tasks, pid_t id);

/* Returns the state at `time`, or NULL. `task` may be NULL. */
const struct task_state *task_state_at(const struct task *task, uint64_t time);

/* No later change may have been applied. After a failure, nothing has changed. */
int tasks_apply(struct registry *tasks, const struct change *change);

/* Takes back the change that was applied last. */
void tasks_undo(struct registry *tasks, const struct change *change);

/* Frees a task's first `count` states. */
void task_drop_states(struct task *task, size_t count);

#endif
