/* SPDX-License-Identifier: BSD-2-Clause */
#include "trace/sampling/threads.h"

#include <sys/syscall.h>

#include "base/clock.h"
#include "base/error.h"

#define MIN_COUNT_TO_CHECK 1024

void thread_table_deinit(struct thread_table *table)
{
	VECTOR_FOR(thread, &table->all)
		free(*thread);
	free(table->all.items);
	registry_deinit(&table->by_tid);
}

struct sampled_thread *thread_table_find(struct thread_table *table, pid_t tid)
{
	return registry_find(&table->by_tid, &(struct registry_key){ { (uint64_t)tid } });
}

struct sampled_thread *thread_table_get(struct thread_table *table, pid_t pid, pid_t tid)
{
	struct sampled_thread *thread = thread_table_find(table, tid);
	if (thread != NULL)
		return thread;

	thread = calloc(1, sizeof(*thread) + table->cpu_count * sizeof(struct claim));
	if (thread == NULL || registry_reserve(&table->by_tid) < 0 ||
	    VECTOR_PUSH(&table->all, thread) < 0) {
		free(thread);
		return NULL;
	}
	thread->link.key.words[0] = (uint64_t)tid;
	thread->pid = pid;
	thread->tid = tid;
	thread->hands_on_from = NEVER;
	registry_add(&table->by_tid, &thread->link);
	return thread;
}

void thread_table_revive(struct thread_table *table, struct sampled_thread *thread, pid_t pid,
			 uint64_t time)
{
	if (thread_is_alive(thread) || thread->exited_at > time)
		return;
	table->detached += thread_was_detached(thread);
	*thread = (struct sampled_thread){ .link = thread->link,
					   .pid = pid,
					   .tid = thread->tid,
					   .born_at = time,
					   .hands_on_from = NEVER };
}

bool thread_table_has_process(const struct thread_table *table, pid_t pid)
{
	VECTOR_FOR(thread, &table->all)
		if ((*thread)->pid == pid && thread_is_alive(*thread))
			return true;
	return false;
}

/* The first event to sample a thread keeps it, until a fork or an exec gives its id to another. */
bool thread_claim(struct sampled_thread *thread, size_t cpu_index, uint64_t id, uint64_t time)
{
	struct claim *claim = &thread->claims[cpu_index];
	bool is_void =
		claim->time == 0 || (claim->time < thread->born_at && thread->born_at <= time);
	if (claim->id != id && !is_void)
		return false;
	*claim = (struct claim){ id, time };
	return true;
}

/* Signal 0 is not sent. */
static bool is_gone(const struct sampled_thread *thread)
{
	return syscall(SYS_tgkill, thread->pid, thread->tid, 0) < 0 && errno == ESRCH;
}

void thread_table_check(struct thread_table *table, uint64_t now)
{
	VECTOR_FOR(thread, &table->all)
		if (thread_is_alive(*thread) && is_gone(*thread))
			(*thread)->exited_at = now;
	table->count_when_checked = table->all.count;
}

void thread_table_forget(struct thread_table *table, uint64_t time)
{
	size_t kept = 0;
	VECTOR_FOR(thread, &table->all) {
		if (thread_is_alive(*thread) || (*thread)->exited_at >= time) {
			table->all.items[kept++] = *thread;
			continue;
		}
		table->detached += thread_was_detached(*thread);
		registry_remove(&table->by_tid, &(*thread)->link);
		free(*thread);
	}
	table->all.count = kept;

	/* A thread that execs takes the main thread's id, and nothing reports the end of its own.
	 */
	table->count_when_checked = MIN(table->count_when_checked, kept);
	if (kept > MAX(2 * table->count_when_checked, MIN_COUNT_TO_CHECK))
		thread_table_check(table, clock_now());
}
