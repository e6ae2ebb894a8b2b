/* SPDX-License-Identifier: BSD-2-Clause */
/* Finding tasks by id and by state. */
#include "control/controller/controller.h"

/* Ids are handed out in sequence, so even the most that Linux allows make chains of only 64. */
#define BUCKETS 65536

#define RECORDS_PER_BLOCK 64

bool task_table_init(struct task_table *table)
{
	*table = (struct task_table){ .buckets = block_create(BUCKETS * sizeof(struct task *)) };
	return table->buckets != NULL;
}

/* Returns the link that leads to a task, or the one at the end of its bucket. */
static struct task **link_to(const struct task_table *table, pid_t tid)
{
	struct task **link = &table->buckets[(unsigned)tid % BUCKETS];
	while (*link != NULL && (*link)->tid != tid)
		link = &(*link)->next;
	return link;
}

struct task *task_table_find(const struct task_table *table, pid_t tid)
{
	return *link_to(table, tid);
}

struct task *task_find(const struct traced_process *p, pid_t tid)
{
	struct task *task = task_table_find(&p->controller->task_table, tid);
	return task != NULL && task->process == p ? task : NULL;
}

static void free_record(struct task_table *table, struct task *task)
{
	task->next = table->unused;
	table->unused = task;
}

static struct task *allocate_record(struct task_table *table)
{
	if (table->unused == NULL) {
		struct task *block = block_create(RECORDS_PER_BLOCK * sizeof(*block));
		for (size_t i = RECORDS_PER_BLOCK; block != NULL && i-- > 0;)
			free_record(table, &block[i]);
	}
	struct task *task = table->unused;
	if (task != NULL)
		table->unused = task->next;
	return task;
}

void tasks_init(struct tasks *tasks)
{
	*tasks = (struct tasks){ 0 };
	TAILQ_INIT(&tasks->all);
	for (size_t state = 0; state < TASK_STATES; state++)
		TAILQ_INIT(&tasks->in_state[state]);
}

static bool is_live_thread(const struct task *task)
{
	return task_is_thread(task) && task->state != TASK_EXITING;
}

static void enter_state(struct task *task, enum task_state state)
{
	struct tasks *tasks = &task->process->tasks;
	process_touch(task->process);
	task->state = state;
	TAILQ_INSERT_TAIL(&tasks->in_state[state], task, in_state);
	tasks->counts[state]++;
	tasks->live_threads += is_live_thread(task);
}

static void leave_state(struct task *task)
{
	struct tasks *tasks = &task->process->tasks;
	TAILQ_REMOVE(&tasks->in_state[task->state], task, in_state);
	tasks->counts[task->state]--;
	tasks->live_threads -= is_live_thread(task);
}

static void enter_process(struct task *task, struct traced_process *p, enum task_state state)
{
	task->process = p;
	TAILQ_INSERT_TAIL(&p->tasks.all, task, in_process);
	p->tasks.threads += task_is_thread(task);
	enter_state(task, state);
}

static void leave_process(struct task *task)
{
	struct traced_process *p = task->process;
	children_abandon(task);
	leave_state(task);
	p->tasks.threads -= task_is_thread(task);
	TAILQ_REMOVE(&p->tasks.all, task, in_process);
	process_touch(p);
}

struct task *task_add(struct traced_process *p, pid_t tid, enum task_role role)
{
	struct task_table *table = &p->controller->task_table;
	struct task *task = allocate_record(table);
	if (task == NULL) {
		p->failed = true;
		process_touch(p);
		return NULL;
	}
	*task = (struct task){ .tid = tid, .role = role };
	*link_to(table, tid) = task;
	enter_process(task, p, TASK_RUNNING);
	return task;
}

void task_remove(struct task *task)
{
	struct task_table *table = &task->process->controller->task_table;
	leave_process(task);
	*link_to(table, task->tid) = task->next;
	free_record(table, task);
}

void task_transfer(struct task *task, struct traced_process *to, enum task_role role)
{
	leave_process(task);
	task->role = role;
	task->awaited_notice = 0;
	task->client_step = (struct client_step){ 0 };
	enter_process(task, to, task_is_held(task) ? TASK_STOPPED : task->state);
}

void task_set_state(struct task *task, enum task_state state)
{
	leave_state(task);
	enter_state(task, state);
}

void task_put_first(struct task *task)
{
	struct task_list *list = &task->process->tasks.in_state[task->state];
	TAILQ_REMOVE(list, task, in_state);
	TAILQ_INSERT_HEAD(list, task, in_state);
}

void task_set_exiting(struct task *task)
{
	children_abandon(task);
	leave_state(task);
	*task = (struct task){ .process = task->process,
			       .tid = task->tid,
			       .role = task_is_thread(task) ? ROLE_THREAD : ROLE_SHARES_VM,
			       .in_process = task->in_process,
			       .next = task->next };
	enter_state(task, TASK_EXITING);
}

struct task *tasks_first(const struct traced_process *p, enum task_state state)
{
	return TAILQ_FIRST(&p->tasks.in_state[state]);
}

static struct task *first_between(const struct traced_process *p, enum task_state first,
				  enum task_state last)
{
	for (enum task_state state = first; state <= last; state++)
		if (p->tasks.counts[state] > 0)
			return tasks_first(p, state);
	return NULL;
}

struct task *tasks_any_held(const struct traced_process *p)
{
	return first_between(p, TASK_STOPPED, TASK_READY);
}

struct task *tasks_any_unheld(const struct traced_process *p)
{
	return first_between(p, TASK_RUNNING, TASK_PARKED);
}

bool tasks_all_stopped(const struct traced_process *p)
{
	return p->tasks.counts[TASK_RUNNING] == 0 && p->tasks.counts[TASK_STOPPING] == 0;
}
