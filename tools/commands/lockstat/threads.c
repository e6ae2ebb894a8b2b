/* SPDX-License-Identifier: BSD-2-Clause */
#include "commands/lockstat/threads.h"

#include <search.h>
#include <string.h>

/* A thread starts with its id. */
static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const pid_t *)a, *(const pid_t *)b);
}

struct lock_thread *lock_threads_find(const struct lock_threads *threads,
				      const struct proc_record *record)
{
	struct lock_thread *const *found = tfind(&record->tid, &threads->tree, compare_ids);
	return found != NULL ? *found : NULL;
}

struct lock_thread *lock_threads_get(struct lock_threads *threads, const struct proc_record *record)
{
	struct lock_thread *thread = lock_threads_find(threads, record);
	if (thread != NULL)
		return thread;
	thread = must(calloc(1, sizeof(*thread)));
	thread->tid = record->tid;
	thread->pid = record->pid;
	must(tsearch(thread, &threads->tree, compare_ids));
	LIST_INSERT_HEAD(&threads->list, thread, link);
	return thread;
}

void thread_end_block(struct lock_thread *thread)
{
	const struct block *block = &thread->block;
	if (block->row != NULL)
		row_add(block->row, block->elapsed, !block->is_interrupted);
	thread->block = (struct block){ 0 };
}

void thread_end_hold(struct lock_thread *thread, struct hold *hold, uint64_t time, bool is_released)
{
	/* Records still come while a trace is being stopped, and their unlocks may not. */
	if (time >= hold->since)
		row_add(hold->row, time - hold->since, is_released);
	const struct hold *end = &thread->holds[--thread->hold_count];
	memmove(hold, hold + 1, (size_t)(end - hold) * sizeof(*hold));
}

void lock_threads_remove(struct lock_threads *threads, struct lock_thread *thread, uint64_t time)
{
	thread_end_block(thread);
	while (thread->hold_count > 0)
		thread_end_hold(thread, &thread->holds[thread->hold_count - 1], time, false);
	tdelete(thread, &threads->tree, compare_ids);
	LIST_REMOVE(thread, link);
	free(thread->holds);
	free(thread);
}

void lock_threads_remove_all(struct lock_threads *threads, pid_t pid, uint64_t time)
{
	struct lock_thread *next = LIST_FIRST(&threads->list);
	while (next != NULL) {
		struct lock_thread *thread = next;
		next = LIST_NEXT(thread, link);
		if (pid == 0 || thread->pid == pid)
			lock_threads_remove(threads, thread, time);
	}
}
